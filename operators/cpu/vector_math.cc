#include "c2bridge/operators/cpu/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/vector_math.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

template <class Function>
HWY_INLINE void Map(int64_t size, const float* x, float* y, const Function& f) {
  ForEachVector(size, [&](int64_t i, int64_t count)
                          C2B_SIMD { StoreUpTo(f(LoadUpTo(x + i, count)), y + i, count); });
}

template <class Function>
HWY_INLINE void Zip(int64_t size, const float* a, int64_t a_step, const float* b, int64_t b_step,
                    float* y, const Function& f) {
  if (b_step == 0 && a_step == 1) {
    Map(size, a, y, [&, fixed = *b](Vector each) C2B_SIMD { return f(each, Splat(fixed)); });
  } else if (a_step == 0 && b_step == 1) {
    Map(size, b, y, [&, fixed = *a](Vector each) C2B_SIMD { return f(Splat(fixed), each); });
  } else {
    ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
      StoreUpTo(f(LoadUpTo(a + i, count), LoadUpTo(b + i, count)), y + i, count);
    });
  }
}

void CombineLoop(Combination combination, int64_t size, const float* a, int64_t a_step,
                 const float* b, int64_t b_step, float* y) {
  const auto zip = [&](const auto& f) C2B_SIMD { Zip(size, a, a_step, b, b_step, y, f); };
  switch (combination) {
    case Combination::kAdd:
      return zip([](Vector u, Vector v) C2B_SIMD { return hn::Add(u, v); });
    case Combination::kSubtract:
      return zip([](Vector u, Vector v) C2B_SIMD { return hn::Sub(u, v); });
    case Combination::kMultiply:
      return zip([](Vector u, Vector v) C2B_SIMD { return hn::Mul(u, v); });
    case Combination::kDivide:
      return zip([](Vector u, Vector v) C2B_SIMD { return hn::Div(u, v); });
    case Combination::kAddRelu:
      return zip([](Vector u, Vector v) C2B_SIMD { return AtLeast(Splat(0), hn::Add(u, v)); });
    case Combination::kLeak:
      return zip([](Vector u, Vector v)
                     C2B_SIMD { return hn::IfThenElse(hn::Ge(u, Splat(0)), u, hn::Mul(u, v)); });
  }
}

void ClipLoop(int64_t size, const float* x, float low, float high, float* y) {
  Map(size, x, y, [=](Vector v) C2B_SIMD { return AtMost(AtLeast(v, Splat(low)), Splat(high)); });
}

void SigmoidLoop(int64_t size, const float* x, float* y) {
  Map(size, x, y,
      [](Vector v) C2B_SIMD { return hn::Div(Splat(1), hn::Add(Splat(1), Exp(hn::Neg(v)))); });
}

void TanhLoop(int64_t size, const float* x, float* y) {
  Map(size, x, y, [](Vector v) C2B_SIMD { return KeepingNan(v, hn::Tanh(kFloats, v)); });
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(CombineLoop);
HWY_EXPORT(ClipLoop);
HWY_EXPORT(SigmoidLoop);
HWY_EXPORT(TanhLoop);

void Combine(Combination combination, int64_t count, const float* a, int64_t a_step, const float* b,
             int64_t b_step, float* y) {
  HWY_DYNAMIC_DISPATCH(CombineLoop)(combination, count, a, a_step, b, b_step, y);
}

void Clip(int64_t count, const float* x, float low, float high, float* y) {
  HWY_DYNAMIC_DISPATCH(ClipLoop)(count, x, low, high, y);
}

void Sigmoid(int64_t count, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(SigmoidLoop)(count, x, y);
}

void Tanh(int64_t count, const float* x, float* y) { HWY_DYNAMIC_DISPATCH(TanhLoop)(count, x, y); }

}  // namespace c2bridge::cpu
#endif
