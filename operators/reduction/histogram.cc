// Histograms and quantiles of all the values in any number of tensors.
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/reduction/sorted_search.h"

namespace c2bridge {
namespace {

using Reals = TypeList<float, double>;

struct Sample {
  static Sample Of(ArrayRef<Tensor> tensors, bool is_absolute) {
    C2B_CHECK(!tensors.empty(), "it takes at least 1 input, not 0");
    Sample sample{tensors, tensors[0].scalar_type(), 0, is_absolute};
    CheckType(Reals{}, sample.type);
    for (const Tensor& tensor : tensors) {
      C2B_CHECK(tensor.scalar_type() == sample.type, "the inputs must have one type, not {} and {}",
                sample.type, tensor.scalar_type());
      sample.count += tensor.numel();
    }
    return sample;
  }

  template <class T, class Visitor>
  void ForEach(const Visitor& visit) const {
    for (const Tensor& tensor : tensors) {
      const std::span values(tensor.read<T>(), tensor.numel());
      if (is_absolute) {
        for (const T value : values) visit(std::abs(value));
      } else {
        for (const T value : values) visit(value);
      }
    }
  }

  // The least and the greatest value, apart from NaN.
  template <class T>
  std::pair<T, T> Bounds() const {
    T low = std::numeric_limits<T>::infinity(), high = -low;
    ForEach<T>([&](T value) {
      low = std::min(low, value);
      high = std::max(high, value);
    });
    return {low, high};
  }

  ArrayRef<Tensor> tensors;
  ScalarType type;
  int64_t count;
  bool is_absolute;
};

// For ascending edges; -1 for a value below the first. NaN lies beyond the last.
template <class Edge, class T>
int64_t BinOf(const Edge* edges, int64_t count, T value) {
  return CountLeading(count, [&](int64_t i) { return !(value < edges[i]); }) - 1;
}

struct HistogramPlan {
  Sample sample;
  ArrayRef<float> edges;
  int64_t* counts;
};

HistogramPlan PlanHistogram(ArrayRef<Tensor> inputs, ArrayRef<float> bin_edges, Outputs out) {
  C2B_CHECK(bin_edges.size() >= 2, "bin_edges needs at least 2 values, not {}", bin_edges.size());
  for (size_t i = 1; i < bin_edges.size(); ++i) {
    C2B_CHECK(bin_edges[i] > bin_edges[i - 1], "bin_edges must increase, but {} follows {}",
              bin_edges[i], bin_edges[i - 1]);
  }
  return {Sample::Of(inputs, false), bin_edges, out.Make<int64_t>(0, {std::ssize(bin_edges) - 1})};
}

void HistogramCpu(const HistogramPlan& p, CPUContext& /*context*/) {
  const int64_t bins = std::ssize(p.edges) - 1;
  std::fill_n(p.counts, bins, 0);
  VisitType(Reals{}, p.sample.type, [&]<class T> {
    p.sample.ForEach<T>([&](T value) {
      const int64_t bin = BinOf(p.edges.data(), bins + 1, value);
      if (bin >= 0 && bin < bins) ++p.counts[bin];
    });
  });
}

// There is a count for each of the bins + 1 edges, of which the last is 0.
struct SelfBinningPlan {
  Sample sample;
  int64_t bins;
  bool is_logarithmic;
  float logspace_start;
  void* edges;
  int64_t* counts;
};

SelfBinningPlan PlanSelfBinning(ArrayRef<Tensor> inputs, int64_t num_bins,
                                std::string_view bin_spacing, float logspace_start, bool abs,
                                Outputs out) {
  C2B_CHECK(num_bins >= 1 && num_bins < INT32_MAX, "num_bins must be between 1 and {}, not {}",
            INT32_MAX - 1, num_bins);
  C2B_CHECK(bin_spacing == "linear" || bin_spacing == "logarithmic",
            "bin_spacing must be linear or logarithmic, not {}", Quoted(bin_spacing));
  C2B_CHECK(logspace_start > 0, "logspace_start must be positive, not {}", logspace_start);
  const Sample sample = Sample::Of(inputs, abs);
  return {.sample = sample,
          .bins = num_bins,
          .is_logarithmic = bin_spacing == "logarithmic",
          .logspace_start = logspace_start,
          .edges = out.Make(0, sample.type, {num_bins + 1}),
          .counts = out.Make<int64_t>(1, {num_bins + 1})};
}

template <class T>
void SelfBin(const SelfBinningPlan& p, T* edges) {
  auto [low, high] = p.sample.count > 0 ? p.sample.Bounds<T>() : std::pair<T, T>();
  C2B_CHECK(low <= high, "every value is NaN");
  const bool is_logarithmic = p.is_logarithmic && p.sample.count > 0;
  if (is_logarithmic) {
    low = std::max<T>(low, p.logspace_start);
    high = std::max<T>(high, p.logspace_start);
  }
  const T top = low + ((high - low) * static_cast<T>(1.0001));  // So that `high` is inside a bin.
  const T log_range = is_logarithmic ? std::log(top) - std::log(low) : 0;
  for (int64_t i = 0; i <= p.bins; ++i) {
    const T share = static_cast<T>(i) / static_cast<T>(p.bins);
    edges[i] = is_logarithmic ? static_cast<T>(low * std::exp(double{log_range * share}))
                              : low + (share * (top - low));
  }
  std::fill_n(p.counts, p.bins + 1, 0);
  if (edges[p.bins] <= high) {  // The range is too narrow to divide.
    edges[p.bins] = top;
    p.counts[0] = p.sample.count;
    return;
  }
  p.sample.ForEach<T>([&](T value) {
    const int64_t bin = BinOf(edges, p.bins + 1, value);
    if (bin < p.bins) ++p.counts[std::max<int64_t>(bin, 0)];
  });
}

void SelfBinningCpu(const SelfBinningPlan& p, CPUContext& /*context*/) {
  VisitType(Reals{}, p.sample.type, [&]<class T> { SelfBin(p, static_cast<T*>(p.edges)); });
}

struct QuantilePlan {
  Sample sample;
  int64_t rank;  // How many values should not exceed the result.
  float tolerance;
  void* y;
};

QuantilePlan PlanQuantile(ArrayRef<Tensor> inputs, float quantile, bool abs, float tol,
                          Outputs out) {
  C2B_CHECK(quantile >= 0 && quantile <= 1, "quantile must be between 0 and 1, not {}", quantile);
  C2B_CHECK(tol > 0, "tol must be positive, not {}", tol);
  const Sample sample = Sample::Of(inputs, abs);
  C2B_CHECK(sample.count > 0, "a quantile needs at least one value");
  return {.sample = sample,
          .rank = static_cast<int64_t>(std::ceil(static_cast<float>(sample.count) * quantile)),
          .tolerance = tol,
          .y = out.Make(0, sample.type, {1})};
}

// Many values have the wanted rank. Caffe2's answer is the first that bisection meets.
template <class T>
T FindQuantile(const QuantilePlan& p) {
  const auto rank_of = [&](T bound) {
    int64_t rank = 0;
    p.sample.ForEach<T>([&](T value) { rank += value <= bound ? 1 : 0; });
    return rank;
  };
  auto [low, high] = p.sample.Bounds<T>();
  if (p.rank >= p.sample.count) return high;
  if (rank_of(low) >= p.rank) return low;
  while (high - low > p.tolerance * (std::abs(high) + std::abs(low))) {
    const T middle = low + ((high - low) / 2);
    if (middle <= low || middle >= high) break;
    const int64_t rank = rank_of(middle);
    if (rank == p.rank) return middle;
    (rank > p.rank ? high : low) = middle;
  }
  return high;
}

void QuantileCpu(const QuantilePlan& p, CPUContext& /*context*/) {
  VisitType(Reals{}, p.sample.type, [&]<class T> { *static_cast<T*>(p.y) = FindQuantile<T>(p); });
}

const auto histograms =
    Builtins()
        .op("Histogram(Tensor[] inputs, float[] bin_edges) -> Tensor counts",
            Options().plan<PlanHistogram>().kernel<HistogramCpu>(kCPU))
        .op(R"(SelfBinningHistogram(Tensor[] inputs, int num_bins, str bin_spacing="linear", )"
            "float logspace_start=1e-24, bool abs=False) -> (Tensor edges, Tensor counts)",
            Options().plan<PlanSelfBinning>().kernel<SelfBinningCpu>(kCPU))
        .op("Quantile(Tensor[] inputs, float quantile, bool abs=True, float tol=1e-3) -> Tensor Y",
            Options().plan<PlanQuantile>().kernel<QuantileCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
