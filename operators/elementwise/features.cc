// Transforms of features and predictions that run only on the CPU.
#include <algorithm>
#include <cmath>
#include <vector>

#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/common/indices.h"
#include "c2bridge/operators/common/integer_set.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/transcendental.h"
#include "c2bridge/operators/cpu/vector_math.h"
#include "c2bridge/operators/elementwise/rows.h"

namespace c2bridge {
namespace {

// How many of the sorted values are below x, found without a branch that could be mispredicted.
int64_t CountBelow(const float* sorted, int64_t count, float x) {
  if (count == 0) return 0;
  int64_t first = 0;
  for (; count > 1; count -= count / 2)
    first += (sorted[first + (count / 2) - 1] < x) * (count / 2);
  return first + (sorted[first] < x);
}

// Each of the groups has `pieces` slopes and intercepts, and one bound more.
struct PiecewisePlan {
  int64_t groups, pieces;
  const float *bounds, *slopes, *intercepts;
  int64_t rows;
  bool has_complement;  // Whether a row is (1 - p, p), and only p is mapped.
  const float* x;
  float* y;

  float Map(int64_t group, float value) const {
    const float* own = bounds + (group * (pieces + 1));
    const float inside = std::min(std::max(value, own[0]), own[pieces]);
    const int64_t piece = value > own[0] && value >= own[pieces]
                              ? pieces - 1
                              : CountBelow(own + 1, pieces - 1, inside);
    return (slopes[(group * pieces) + piece] * inside) + intercepts[(group * pieces) + piece];
  }
};

PiecewisePlan PlanPiecewise(const Tensor& x, const Tensor* bounds_input, const Tensor* slopes_input,
                            const Tensor* intercepts_input, ArrayRef<float> bounds,
                            ArrayRef<float> slopes, ArrayRef<float> intercepts, bool is_binary,
                            Outputs out) {
  C2B_CHECK(bounds_input == nullptr || (intercepts_input != nullptr && bounds.empty() &&
                                        slopes.empty() && intercepts.empty()),
            "bounds, slopes and intercepts must be three inputs or three arguments");
  const auto size = [](const Tensor* input, ArrayRef<float> list) {
    return input != nullptr ? input->numel() : std::ssize(list);
  };
  const auto values = [](const Tensor* input, ArrayRef<float> list) {
    return input != nullptr ? input->read<float>() : list.data();
  };
  const int64_t lines = size(slopes_input, slopes);
  const int64_t groups = size(bounds_input, bounds) - lines;
  C2B_CHECK(
      lines > 0 && groups > 0 && lines % groups == 0 && size(intercepts_input, intercepts) == lines,
      "each group needs as many slopes as intercepts, and one bound more; there are {}, {} and {} "
      "in all",
      lines, size(intercepts_input, intercepts), lines + groups);
  C2B_CHECK(x.dim() == 2 || (is_binary && x.dim() == 1), "the predictions must be a matrix, not {}",
            x);
  const int64_t columns = x.dim() == 2 ? x.size(1) : 1;
  C2B_CHECK(is_binary ? groups == 1 && (columns == 1 || columns == 2) : groups == columns,
            "{} cannot map {}{}", Counted(groups, "group"), Counted(columns, "column"),
            is_binary ? " of binary predictions" : "");
  return {.groups = groups,
          .pieces = lines / groups,
          .bounds = values(bounds_input, bounds),
          .slopes = values(slopes_input, slopes),
          .intercepts = values(intercepts_input, intercepts),
          .rows = x.size(0),
          .has_complement = columns != groups,
          .x = x.read<float>(),
          .y = out.Make<float>(0, x.shape())};
}

void PiecewiseCpu(const PiecewisePlan& p, CPUContext& /*context*/) {
  for (int64_t group = 0; group < p.groups; ++group) {
    const float* own = p.bounds + (group * (p.pieces + 1));
    C2B_CHECK(std::is_sorted(own, own + p.pieces + 1), "the bounds of group {} are not sorted",
              group);
  }
  ParallelFor(p.rows, GrainFor(4 * p.groups), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      if (p.has_complement) {
        p.y[(2 * row) + 1] = p.Map(0, p.x[(2 * row) + 1]);
        p.y[2 * row] = 1 - p.y[(2 * row) + 1];
        continue;
      }
      for (int64_t group = 0, i = row * p.groups; group < p.groups; ++group, ++i)
        p.y[i] = p.Map(group, p.x[i]);
    }
  });
}

// The argument `value`.
struct Members {
  static Members Bind(const c10::IValue& value) {
    if (!value.isIntList() && !value.isBoolList()) {
      auto words = value.to<std::vector<std::string>>();
      std::ranges::sort(words);
      return {IntegerSet(0), words};
    }
    const auto numbers = value.to<std::vector<int64_t>>();
    Members members{IntegerSet(numbers.size())};
    for (const int64_t number : numbers) members.numbers.Insert(number);
    return members;
  }

  bool Contains(const std::string& word) const { return std::ranges::binary_search(words, word); }
  bool Contains(int64_t number) const { return numbers.Contains(number); }

  IntegerSet numbers;
  std::vector<std::string> words;  // Sorted.
};

using MemberTypes = TypeList<int32_t, int64_t, bool, std::string>;

struct MemberPlan {
  const Members* members;
  const Tensor* x;
  bool* y;
};

MemberPlan PlanIsMemberOf(const Tensor& x, const Members& members, Outputs out) {
  CheckType(MemberTypes{}, x.scalar_type());
  return {&members, &x, out.Make<bool>(0, x.shape())};
}

void IsMemberOfCpu(const MemberPlan& p, CPUContext& /*context*/) {
  VisitType(MemberTypes{}, p.x->scalar_type(), [&]<class T> {
    const T* x = p.x->read<T>();
    ParallelFor(p.x->numel(), GrainFor(4), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) p.y[i] = p.members->Contains(x[i]);
    });
  });
}

void StumpFuncIndex(const Tensor& input, float threshold, Outputs out) {
  const float* x = input.read<float>();
  const int64_t count = input.numel();
  const int64_t lows = std::count_if(x, x + count, [=](float value) { return value <= threshold; });
  auto* low = out.Make<int64_t>(0, {lows});
  auto* high = out.Make<int64_t>(1, {count - lows});
  for (int64_t i = 0; i < count; ++i) {
    const bool is_low = x[i] <= threshold;
    *(is_low ? low : high) = i;
    low += is_low;
    high += !is_low;
  }
}

using ScaleTypes = TypeList<float, int32_t, int64_t>;

struct RootDividePlan {
  int64_t width;
  const float* x;
  const Tensor* scales;
  float* y;
};

RootDividePlan PlanSquareRootDivide(const Tensor& x, const Tensor& scales, Outputs out) {
  CheckType(ScaleTypes{}, scales.scalar_type());
  C2B_CHECK(x.dim() >= 1 && scales.numel() == x.size(0),
            "expected one scale for each row of {}, not {}", x, scales);
  return {x.shape().Sub(1, x.dim()).numel(), x.read<float>(), &scales,
          out.Make<float>(0, x.shape())};
}

void SquareRootDivideCpu(const RootDividePlan& p, CPUContext& /*context*/) {
  VisitType(ScaleTypes{}, p.scales->scalar_type(), [&]<class T> {
    const T* scales = p.scales->read<T>();
    ForEachRowPart(p.scales->numel(), p.width, [&](int64_t row, int64_t column, int64_t length) {
      C2B_CHECK(scales[row] >= 0, "a scale must not be negative, as {} is", scales[row]);
      const float factor = scales[row] == 0 ? 1 : 1 / std::sqrt(static_cast<float>(scales[row]));
      const int64_t start = (row * p.width) + column;
      cpu::Combine(cpu::Combination::kMultiply, length, p.x + start, 1, &factor, 0, p.y + start);
    });
  });
}

struct SinusoidPlan {
  Indices positions;
  int64_t rows, repeats, size;
  float alpha, amplitude;
  float* y;
};

SinusoidPlan PlanSinusoid(const Tensor& positions, int64_t size, float alpha, float amplitude,
                          Outputs out) {
  C2B_CHECK(positions.dim() == 2, "the positions must be a matrix, not {}", positions);
  return {Indices(positions),
          positions.size(0),
          positions.size(1),
          size,
          alpha,
          amplitude,
          out.Make<float>(0, positions.shape().Append(size))};
}

// As in Caffe2, a row's first position stands for the whole row.
void SinusoidCpu(const SinusoidPlan& p, CPUContext& /*context*/) {
  constexpr float kQuarterTurn = 1.5707964F;
  const cpu::Scratch<float> rates(p.size);
  const float decay = -std::log(p.alpha) / static_cast<float>(p.size);
  for (int64_t i = 0; i < p.size; ++i) rates[i] = static_cast<float>(i) * decay;
  cpu::Apply(cpu::Transcendental::kExp, p.size, rates.data(), rates.data());
  ParallelFor(p.rows, GrainFor(p.repeats * p.size), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const auto position = static_cast<float>(p.positions[row * p.repeats]);
      float* y = p.y + (row * p.repeats * p.size);
      cpu::Combine(cpu::Combination::kMultiply, p.size, rates.data(), 1, &position, 0, y);
      for (int64_t i = 1; i < p.size; i += 2) y[i] += kQuarterTurn;  // Makes these cosines.
      cpu::Apply(cpu::Transcendental::kSin, p.size, y, y);
      cpu::Combine(cpu::Combination::kMultiply, p.size, y, 1, &p.amplitude, 0, y);
      for (int64_t copy = 1; copy < p.repeats; ++copy) std::copy_n(y, p.size, y + (copy * p.size));
    }
  });
}

const auto features =
    Builtins()
        .op("PiecewiseLinearTransform(Tensor X, Tensor? bounds_input, Tensor? slopes_input, "
            "Tensor? intercepts_input, "
            "float[] bounds=[], float[] slopes=[], float[] intercepts=[], bool binary=False) -> "
            "Tensor Y",
            Options().plan<PlanPiecewise>().kernel<PiecewiseCpu>(kCPU).inplace(0, 0).weights(
                {1, 2, 3}))
        .op("IsMemberOf(Tensor X, Any value=[]) -> Tensor Y",
            Options().plan<PlanIsMemberOf>().kernel<IsMemberOfCpu>(kCPU))
        .op("StumpFuncIndex(Tensor X, float threshold=0.0) -> (Tensor low, Tensor high)",
            DataDependent<StumpFuncIndex>())
        .op("SquareRootDivide(Tensor X, Tensor scale) -> Tensor Y",
            Options().plan<PlanSquareRootDivide>().kernel<SquareRootDivideCpu>(kCPU).inplace(0, 0))
        .op("SinusoidPositionEncoding(Tensor positions, int embedding_size=100, float "
            "alpha=10000.0, float amplitude=1.0) -> Tensor Y",
            Options().plan<PlanSinusoid>().kernel<SinusoidCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
