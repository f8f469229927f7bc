// Maps each column's values to percentiles, by interpolation in an ascending table for that column.
// Values below a table get 0, and those above it get 1.
#include <cmath>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/reduction/sorted_search.h"

namespace c2bridge {
namespace {

struct Columns {
  static Columns Of(const Tensor& x, int64_t tables, Outputs out) {
    C2B_CHECK(x.dim() == 2 && x.size(1) == tables, "X must be a matrix with {}, not {}",
              Counted(tables, "column"), x);
    return {x.size(0), tables, x.read<float>(), out.Make<float>(0, x.shape())};
  }

  // y = look_up(start, length, x), where the tables follow one another.
  template <class Length, class LookUp>
  void Map(const Length* lengths, int64_t least_length, int64_t entries,
           const LookUp& look_up) const {
    int64_t total = 0;
    for (int64_t column = 0; column < columns; total += lengths[column++]) {
      C2B_CHECK(lengths[column] >= least_length && lengths[column] <= entries,
                "a length must be between {} and {}, not {}", least_length, entries,
                lengths[column]);
    }
    C2B_CHECK(total == entries, "the lengths must add up to {}, not {}", entries, total);
    constexpr int64_t kSearchCost = 8;
    ParallelFor(rows, GrainFor(columns * kSearchCost), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t column = 0, start = 0; column < columns; start += lengths[column++]) {
          const int64_t i = (row * columns) + column;
          y[i] = look_up(start, lengths[column], x[i]);
        }
      }
    });
  }

  int64_t rows, columns;
  const float* x;
  float* y;
};

struct PercentilePlan {
  Columns columns;
  int64_t entries;
  const float* pairs;  // Each is a value and its percentile.
  const int32_t* lengths;
};

PercentilePlan PlanPercentile(const Tensor& x, const Tensor& pairs, const Tensor& lengths,
                              Outputs out) {
  C2B_CHECK(pairs.dim() == 2 && pairs.size(1) == 2, "the table must have 2 columns, not {}", pairs);
  return {Columns::Of(x, lengths.numel(), out), pairs.size(0), pairs.read<float>(),
          lengths.read<int32_t>()};
}

void PercentileCpu(const PercentilePlan& p, CPUContext& /*context*/) {
  p.columns.Map(p.lengths, 0, p.entries, [&](int64_t start, int64_t length, float x) {
    const float* table = p.pairs + (2 * start);
    const int64_t below = CountLeading(length, [&](int64_t i) { return table[2 * i] < x; });
    if (below == length) return 1.0F;
    const float* next = table + (2 * below);
    if (next[0] == x) return next[1];
    if (below == 0) return 0.0F;
    const float* last = next - 2;
    return last[1] + ((x - last[0]) / (next[0] - last[0]) * (next[1] - last[1]));
  });
}

// The percentile is `exact` at a value in `raw`, and tends to `lower` and `upper` on its two sides.
struct BisectPercentilePlan {
  Columns columns;
  ArrayRef<float> raw, exact, lower, upper;
  IntArrayRef lengths;
};

BisectPercentilePlan PlanBisectPercentile(const Tensor& x, ArrayRef<float> raw,
                                          ArrayRef<float> exact, ArrayRef<float> lower,
                                          ArrayRef<float> upper, IntArrayRef lengths, Outputs out) {
  C2B_CHECK(exact.size() == raw.size() && lower.size() == raw.size() && upper.size() == raw.size(),
            "the percentile lists must have one size, not {}, {}, {} and {}", raw.size(),
            exact.size(), lower.size(), upper.size());
  return {Columns::Of(x, std::ssize(lengths), out), raw, exact, lower, upper, lengths};
}

void BisectPercentileCpu(const BisectPercentilePlan& p, CPUContext& /*context*/) {
  const float* raw = p.raw.data();
  p.columns.Map(p.lengths.data(), 1, std::ssize(p.raw),
                [&](int64_t start, int64_t length, float x) {
                  if (std::isnan(x)) return x;
                  const int64_t reached =
                      CountLeading(length, [&](int64_t i) { return raw[start + i] <= x; });
                  if (reached == 0) return 0.0F;
                  const int64_t last = start + reached - 1;
                  if (raw[last] == x) return p.exact[last];
                  if (reached == length) return 1.0F;
                  const float share = (x - raw[last]) / (raw[last + 1] - raw[last] + 1e-10F);
                  return ((1 - share) * p.upper[last]) + (share * p.lower[last + 1]);
                });
}

const auto percentiles =
    Builtins()
        .op("Percentile(Tensor X, Tensor table, Tensor lengths) -> Tensor Y",
            Options().plan<PlanPercentile>().kernel<PercentileCpu>(kCPU).weights({1, 2}))
        .op("BisectPercentile(Tensor X, float[] percentile_raw=[], float[] percentile_mapping=[], "
            "float[] percentile_lower=[], float[] percentile_upper=[], int[] lengths=[]) -> Tensor "
            "Y",
            Options().plan<PlanBisectPercentile>().kernel<BisectPercentileCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
