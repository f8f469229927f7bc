#include "c2bridge/operators/cpu/loss_math.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/loss_math.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

void FlooredLogLoop(int64_t size, const float* x, float floor, float* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const Vector v = AtLeast(LoadUpTo(x + i, count), Splat(floor));
    StoreUpTo(hn::IfThenElse(hn::Lt(v, Splat(INFINITY)), hn::Log(kFloats, v), v), y + i, count);
  });
}

void SoftplusExcessLoop(int64_t size, const float* x, float* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const Vector v = LoadUpTo(x + i, count);
    StoreUpTo(KeepingNan(v, hn::Log1p(kFloats, Exp(hn::Neg(hn::Abs(v))))), y + i, count);
  });
}

void SoftmaxColumnLoop(int64_t rows, int64_t columns, int64_t pitch, const float* x, float* y) {
  ForEachVector(columns, [&](int64_t i, int64_t count) C2B_SIMD {
    const int64_t end = i + (rows * pitch);
    Vector highest = Splat(-INFINITY);
    for (int64_t at = i; at < end; at += pitch) highest = hn::Max(highest, LoadUpTo(x + at, count));
    Vector total = Splat(0);
    for (int64_t at = i; at < end; at += pitch) {
      const Vector weight = Exp(hn::Sub(LoadUpTo(x + at, count), highest));
      total = hn::Add(total, weight);
      StoreUpTo(weight, y + at, count);
    }
    const Vector factor = hn::Div(Splat(1), total);
    for (int64_t at = i; at < end; at += pitch)
      StoreUpTo(hn::Mul(LoadUpTo(y + at, count), factor), y + at, count);
  });
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(FlooredLogLoop);
HWY_EXPORT(SoftplusExcessLoop);
HWY_EXPORT(SoftmaxColumnLoop);

void FlooredLog(int64_t count, const float* x, float floor, float* y) {
  HWY_DYNAMIC_DISPATCH(FlooredLogLoop)(count, x, floor, y);
}

void SoftplusExcess(int64_t count, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(SoftplusExcessLoop)(count, x, y);
}

void SoftmaxOfColumns(int64_t rows, int64_t columns, int64_t pitch, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(SoftmaxColumnLoop)(rows, columns, pitch, x, y);
}

}  // namespace c2bridge::cpu
#endif
