// Conversions between float and float16.
#pragma once

#include <cmath>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/elementwise/activations-inl.h"

namespace c2bridge {

// Each plan is its own element function.
struct WidenPlan {
  int64_t count;
  const Half* x;
  float* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const { y[i] = x[i]; }
  void OnCpu(int64_t begin, int64_t end) const { cpu::Widen(end - begin, x + begin, y + begin); }
};

struct NarrowPlan {
  int64_t count;
  float limit;
  const float* x;
  Half* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const { y[i] = functors::Clip{-limit, limit}(x[i]); }
  void OnCpu(int64_t begin, int64_t end) const {
    cpu::Narrow(end - begin, x + begin, limit, y + begin);
  }
};

inline WidenPlan PlanHalfToFloat(const Tensor& x, Outputs out) {
  return {x.numel(), x.read<Half>(), out.Make<float>(0, x.shape())};
}

inline NarrowPlan PlanFloatToHalf(const Tensor& x, bool clip, Outputs out) {
  constexpr float kLargestHalf = 65504;
  return {x.numel(), clip ? kLargestHalf : INFINITY, x.read<float>(), out.Make<Half>(0, x.shape())};
}

template <class Plan, class Backend>
void RunHalfConversion(const Plan& p, typename Backend::Context& context) {
  if constexpr (Backend::kDevice == kCPU) {
    ParallelFor(p.count, GrainFor(1), [&](int64_t begin, int64_t end) { p.OnCpu(begin, end); });
  } else {
    Backend::ForEach(p.count, p, context);
  }
}

template <class Backend>
Builtins RegisterHalves() {
  return Builtins()
      .op("HalfToFloat(Tensor X) -> Tensor Y",
          Options().plan<PlanHalfToFloat>().kernel<RunHalfConversion<WidenPlan, Backend>>(
              Backend::kDevice))
      .op("FloatToHalf(Tensor X, bool clip=False) -> Tensor Y",
          Options().plan<PlanFloatToHalf>().kernel<RunHalfConversion<NarrowPlan, Backend>>(
              Backend::kDevice));
}

}  // namespace c2bridge
