#include "c2bridge/operators/reduction/arg_extreme.h"

#include <algorithm>
#include <array>
#include <functional>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/reduction/fold.h"

namespace c2bridge {
namespace {

template <bool kIsMax>
ArgExtremePlan PlanArgExtreme(const Tensor& x, int64_t signed_axis, bool keepdims, Outputs out) {
  CheckType(ReducibleTypes{}, x.scalar_type());
  const int axis = x.canonical_axis_index(signed_axis);
  const Shape outer = x.shape().Sub(0, axis);
  const Shape inner = x.shape().Sub(axis + 1, x.dim());
  return {.type = x.scalar_type(),
          .is_max = kIsMax,
          .outer = outer.numel(),
          .size = x.size(axis),
          .inner = inner.numel(),
          .x = x.read_raw(),
          .y = out.Make<int64_t>(0, (keepdims ? outer.Append(1) : Shape(outer)).Extend(inner))};
}

template <class T, class Beats>
int64_t FindInRun(int64_t size, const T* x, Beats beats) {
  // Few blocks hold a new best, and asking whether one does is a loop that vectorises.
  constexpr int64_t kBlock = 32;
  int64_t position = 0;
  T best = x[0];
  for (int64_t first = 0; first < size; first += kBlock) {
    const int64_t last = std::min(first + kBlock, size);
    int improves = 0;
    for (int64_t i = first; i < last; ++i) improves |= beats(x[i], best) ? 1 : 0;
    for (int64_t i = first; improves != 0 && i < last; ++i) {
      position = beats(x[i], best) ? i : position;
      best = beats(x[i], best) ? x[i] : best;
    }
  }
  return position;
}

template <class T, class Beats>
void FindExtremes(const ArgExtremePlan& p, int64_t begin, int64_t end, Beats beats) {
  if (p.inner == 1) {
    for (int64_t i = begin; i < end; ++i) p.y[i] = FindInRun(p.size, p.ValuesOf<T>(i), beats);
    return;
  }
  constexpr int64_t kBlock = 256;
  std::array<T, kBlock> best;
  while (begin < end) {
    const int64_t width = std::min({kBlock, end - begin, p.inner - (begin % p.inner)});
    const T* x = p.ValuesOf<T>(begin);
    int64_t* y = p.y + begin;
    std::copy_n(x, width, best.data());
    std::fill_n(y, width, 0);
    for (int64_t position = 1; position < p.size; ++position) {
      x += p.inner;
      for (int64_t i = 0; i < width; ++i) {
        y[i] += (position - y[i]) * beats(x[i], best[i]);  // A branch would often be mispredicted.
        best[i] = beats(x[i], best[i]) ? x[i] : best[i];
      }
    }
    begin += width;
  }
}

void ArgExtremeCpu(const ArgExtremePlan& p, CPUContext& /*context*/) {
  if (p.size == 0) {
    std::fill_n(p.y, p.outer * p.inner, 0);
    return;
  }
  VisitType(ReducibleTypes{}, p.type, [&]<class T> {
    ParallelFor(p.outer * p.inner, GrainFor(p.size), [&](int64_t begin, int64_t end) {
      if (p.is_max) return FindExtremes<T>(p, begin, end, std::greater<>());
      FindExtremes<T>(p, begin, end, std::less<>());
    });
  });
}

const auto arg_extremes =
    Builtins()
        .op("ArgMax(Tensor X, int axis=-1, bool keepdims=True) -> Tensor indices",
            Options().plan<PlanArgExtreme<true>>().kernel<ArgExtremeCpu>(kCPU))
        .op("ArgMin(Tensor X, int axis=-1, bool keepdims=True) -> Tensor indices",
            Options().plan<PlanArgExtreme<false>>().kernel<ArgExtremeCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
