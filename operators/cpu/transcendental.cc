#include "c2bridge/operators/cpu/transcendental.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "c2bridge/operators/cpu/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/transcendental.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

using Lanes = std::array<float, kLanes>;

// Out of line, so that each long function below is compiled only once.
HWY_NOINLINE void CopyFew(const float* from, int64_t count, float* to) {
  std::copy_n(from, count, to);
}

// y = f(x), where `f` maps whole vectors.
template <class Function>
HWY_INLINE void MapWhole(int64_t size, const float* x, float* y, const Function& f) {
  Lanes last;
  for (int64_t i = 0; i < size; i += kLanes) {
    const bool is_partial = size - i < kLanes;
    if (HWY_UNLIKELY(is_partial)) {
      last.fill(1);
      CopyFew(x + i, size - i, last.data());
    }
    Store(f(Load(is_partial ? last.data() : x + i)), is_partial ? last.data() : y + i);
    if (HWY_UNLIKELY(is_partial)) CopyFew(last.data(), size - i, y + i);
  }
}

HWY_NOINLINE void Mend(const Lanes& x, float low, float high, float (*exact)(float), Lanes& y) {
  for (int64_t i = 0; i < kLanes; ++i) {
    const bool is_usual = x[i] >= low && x[i] <= high;
    if (!is_usual) y[i] = exact(x[i]);
  }
}

// As MapWhole(), for an `f` that holds only in [low, high], which contains 1. The C library's
// `exact` takes the rare values outside.
template <class Function>
HWY_INLINE void MapWithin(int64_t size, const float* x, float* y, float low, float high,
                          float (*exact)(float), const Function& f) {
  MapWhole(size, x, y, [&](Vector v) C2B_SIMD {
    const auto is_usual = hn::And(hn::Ge(v, Splat(low)), hn::Le(v, Splat(high)));
    const Vector result = f(hn::IfThenElse(is_usual, v, Splat(1)));
    if (HWY_LIKELY(hn::AllTrue(kFloats, is_usual))) return result;
    Lanes given, mended;
    Store(v, given.data());
    Store(result, mended.data());
    Mend(given, low, high, exact, mended);
    return Load(mended.data());
  });
}

// The highest power's coefficient comes first.
template <class... Rest>
HWY_INLINE Vector Polynomial(Vector x, float first, Rest... rest) {
  Vector sum = Splat(first);
  ((sum = hn::MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

HWY_INLINE Vector Log(Vector x) {
  const auto is_usual = hn::And(hn::Gt(x, Splat(0)), hn::Lt(x, Splat(INFINITY)));
  const Vector otherwise = hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-INFINITY),
                                          hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(NAN), x));
  return hn::IfThenElse(is_usual, hn::Log(kFloats, hn::IfThenElse(is_usual, x, Splat(1))),
                        otherwise);
}

HWY_INLINE Vector Expm1(Vector x) {
  return KeepingNan(x, hn::Expm1(kFloats, hn::Clamp(x, Splat(-32), Splat(104))));
}

HWY_INLINE Vector TimesSigmoid(Vector x, Vector gate) {
  return hn::Div(x, hn::Add(Splat(1), Exp(hn::Neg(gate))));
}

// For |x| <= 1e30. A third of the exponent's bits is a first guess, which a step of Halley's method
// and one of Newton's refine.
HWY_INLINE Vector Cbrt(Vector x) {
  constexpr hn::RebindToSigned<Floats> kIntegers;
  // Scaled by 2^24, so that subnormal numbers have an exponent too.
  const Vector a = hn::Mul(hn::Abs(x), Splat(0x1p24F));
  const Vector third = hn::MulAdd(hn::ConvertTo(kFloats, hn::BitCast(kIntegers, a)),
                                  Splat(1.0F / 3), Splat(709.96e6F));
  Vector y = hn::BitCast(kFloats, hn::ConvertTo(kIntegers, third));
  const Vector cube = hn::Mul(hn::Mul(y, y), y);
  y = hn::Mul(y, hn::Div(hn::MulAdd(Splat(2), a, cube), hn::MulAdd(Splat(2), cube, a)));
  y = hn::MulAdd(hn::Sub(hn::Div(a, hn::Mul(y, y)), y), Splat(1.0F / 3), y);
  return hn::IfThenElse(hn::Eq(x, Splat(0)), x, hn::CopySign(hn::Mul(y, Splat(0x1p-8F)), x));
}

// A minimax fit, up to where the result rounds to 1.
HWY_INLINE Vector Erf(Vector x) {
  const Vector a = hn::Abs(x);
  const Vector s = hn::Mul(a, a);
  const Vector above = Polynomial(s, 2.0500963e-06F, 0.00028488098F, 0.0037655502F, 0.05274852F,
                                  0.19040494F, 1.1283791F);
  const Vector below =
      Polynomial(s, 3.809172e-05F, 0.0011625189F, 0.014969084F, 0.11410848F, 0.5020747F, 1.0F);
  const Vector fit = AtMost(hn::Mul(a, hn::Div(above, below)), Splat(1));
  return hn::CopySign(hn::IfThenElse(hn::Gt(a, Splat(3.92F)), Splat(1), fit), x);
}

// Fits the tail itself, since 1 + erf() would cancel there.
HWY_INLINE Vector NormalCdf(Vector x) {
  const Vector t = hn::Div(Splat(4), hn::Add(Splat(4), hn::Abs(x)));
  const Vector fit = Polynomial(t, 0.02529341F, -0.15058526F, 0.2912277F, -0.19981302F, 0.19735453F,
                                0.03493368F, 0.10319724F, 0.09859942F, 0.09979228F);
  const Vector tail = hn::Mul(hn::Mul(t, fit), Exp(hn::Mul(hn::Mul(x, Splat(-0.5F)), x)));
  return hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
}

// With e = exp(x) and n = e * (e + 2), tanh(log(1 + e)) is n / (n + 2).
HWY_INLINE Vector Mish(Vector x) {
  const Vector e = Exp(AtMost(x, Splat(20)));
  const Vector n = hn::Mul(e, hn::Add(e, Splat(2)));
  return hn::Mul(x, hn::Div(n, hn::Add(n, Splat(2))));
}

void TranscendentalLoop(Transcendental function, int64_t size, const float* x, float* y) {
  constexpr float kLargestAngle = 39000;
  constexpr float kLargestExponent = 88;
  const auto map = [&](const auto& f) C2B_SIMD { MapWhole(size, x, y, f); };
  const auto up_to = [&](float limit, float (*exact)(float), const auto& f)
                         C2B_SIMD { MapWithin(size, x, y, -limit, limit, exact, f); };
  switch (function) {
    case Transcendental::kAcos:
      return up_to(1, acosf, [](Vector v) C2B_SIMD { return hn::Acos(kFloats, v); });
    case Transcendental::kAsin:
      return up_to(1, asinf, [](Vector v) C2B_SIMD { return hn::Asin(kFloats, v); });
    case Transcendental::kAtan:
      return up_to(FLT_MAX, atanf, [](Vector v) C2B_SIMD { return hn::Atan(kFloats, v); });
    case Transcendental::kCbrt:
      return up_to(1e30F, cbrtf, [](Vector v) C2B_SIMD { return Cbrt(v); });
    case Transcendental::kCos:
      return up_to(kLargestAngle, cosf, [](Vector v) C2B_SIMD { return hn::Cos(kFloats, v); });
    case Transcendental::kCosh:
      return up_to(kLargestExponent, coshf, [](Vector v) C2B_SIMD {
        const Vector e = hn::Exp(kFloats, hn::Abs(v));
        return hn::MulAdd(Splat(0.5F), e, hn::Div(Splat(0.5F), e));
      });
    case Transcendental::kErf:
      return map([](Vector v) C2B_SIMD { return Erf(v); });
    case Transcendental::kExp:
      return map([](Vector v) C2B_SIMD { return Exp(v); });
    case Transcendental::kFastGelu:
      return map([](Vector v) C2B_SIMD {
        return TimesSigmoid(v,
                            hn::Mul(v, Polynomial(hn::Mul(v, v), kFastGeluCubic, kFastGeluLinear)));
      });
    case Transcendental::kGelu:
      return map([](Vector v) C2B_SIMD { return hn::Mul(v, NormalCdf(v)); });
    case Transcendental::kLog:
      return map([](Vector v) C2B_SIMD { return Log(v); });
    case Transcendental::kLog1p:
      return MapWithin(size, x, y, (FLT_EPSILON / 2) - 1, FLT_MAX, log1pf,
                       [](Vector v) C2B_SIMD { return hn::Log1p(kFloats, v); });
    case Transcendental::kLogit:
      return map([](Vector v) C2B_SIMD { return Log(hn::Div(v, hn::Sub(Splat(1), v))); });
    case Transcendental::kMish:
      return map([](Vector v) C2B_SIMD { return Mish(v); });
    case Transcendental::kSin:
      return up_to(kLargestAngle, sinf, [](Vector v) C2B_SIMD { return hn::Sin(kFloats, v); });
    case Transcendental::kSinh:
      return up_to(kLargestExponent, sinhf, [](Vector v) C2B_SIMD { return hn::Sinh(kFloats, v); });
    case Transcendental::kSoftplus:
      return map([](Vector v) C2B_SIMD {
        return hn::Add(AtLeast(v, Splat(0)), hn::Log1p(kFloats, Exp(hn::Neg(hn::Abs(v)))));
      });
    case Transcendental::kSwish:
      return map([](Vector v) C2B_SIMD { return TimesSigmoid(v, v); });
    case Transcendental::kTan:
      return up_to(kLargestAngle, tanf, [](Vector v) C2B_SIMD {
        return hn::Div(hn::Sin(kFloats, v), hn::Cos(kFloats, v));
      });
  }
}

void EluLoop(int64_t size, const float* x, float alpha, float scale, float* y) {
  MapWhole(size, x, y, [=](Vector v) C2B_SIMD {
    return hn::Mul(Splat(scale),
                   hn::IfThenElse(hn::Lt(v, Splat(0)), hn::Mul(Splat(alpha), Expm1(v)), v));
  });
}

void BoxCoxLoop(int64_t size, const float* x, const float* power, const float* shift, float floor,
                float* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const Vector p = LoadUpTo(power + i, count);
    const Vector log =
        Log(AtLeast(hn::Add(LoadUpTo(x + i, count), LoadUpTo(shift + i, count)), Splat(floor)));
    StoreUpTo(hn::IfThenElse(hn::Eq(p, Splat(0)), log, hn::Div(Expm1(hn::Mul(p, log)), p)), y + i,
              count);
  });
}

// In double, so that a power that a float can hold, such as 3^3, is exact. The logarithms and the
// exponentials of a block have a loop each, which keeps the chains of dependent steps short.
void PowLoop(int64_t size, const float* a, int64_t a_step, const float* b, int64_t b_step,
             float* y) {
  constexpr int64_t kBlock = 256;
  constexpr hn::CappedTag<double, 8> kDoubles;
  constexpr hn::Rebind<float, decltype(kDoubles)> kNarrow;
  constexpr int64_t kStep = hn::MaxLanes(kDoubles);
  std::array<float, kBlock> bases, exponents, powers;
  std::array<double, kBlock> logs;
  for (int64_t start = 0; start < size; start += kBlock) {
    const int64_t count = std::min(kBlock, size - start);
    const int64_t padded = (count + kLanes - 1) / kLanes * kLanes;
    for (int64_t i = 0; i < count; i += kLanes) {
      Store(a_step == 0 ? Splat(*a) : LoadUpTo(a + start + i, count - i, 1), &bases[i]);
      Store(b_step == 0 ? Splat(*b) : LoadUpTo(b + start + i, count - i, 1), &exponents[i]);
    }
    for (int64_t i = 0; i < padded; i += kStep) {
      const auto base = hn::PromoteTo(kDoubles, hn::Abs(hn::LoadU(kNarrow, &bases[i])));
      hn::StoreU(hn::Log(kDoubles, base), kDoubles, &logs[i]);
    }
    for (int64_t i = 0; i < padded; i += kStep) {
      const auto log = hn::Mul(hn::LoadU(kDoubles, &logs[i]),
                               hn::PromoteTo(kDoubles, hn::LoadU(kNarrow, &exponents[i])));
      const auto bounded = hn::Clamp(log, hn::Set(kDoubles, -200), hn::Set(kDoubles, 200));
      hn::StoreU(hn::DemoteTo(kNarrow, hn::Exp(kDoubles, bounded)), kNarrow, &powers[i]);
    }
    for (int64_t i = 0; i < count; i += kLanes) {
      const Vector base = Load(&bases[i]);
      const Vector exponent = Load(&exponents[i]);
      const Vector power = Load(&powers[i]);
      const Vector half = hn::Mul(exponent, Splat(0.5F));
      const auto is_whole = hn::Eq(hn::Floor(exponent), exponent);
      const auto is_even = hn::Eq(hn::Floor(half), half);
      const Vector of_negative =
          hn::IfThenElse(is_whole, hn::IfThenElse(is_even, power, hn::Neg(power)), Splat(NAN));
      StoreUpTo(hn::IfThenElse(hn::Lt(base, Splat(0)), of_negative, power), y + start + i,
                count - i);
      const Vector magnitudes = hn::Add(hn::Add(hn::Abs(base), hn::Abs(exponent)), power);
      if (hn::AllTrue(kFloats,
                      hn::And(hn::Lt(magnitudes, Splat(FLT_MAX)), hn::Gt(hn::Abs(base), Splat(0)))))
        continue;
      for (int64_t j = i; j < std::min(count, i + kLanes); ++j)
        y[start + j] = powf(bases[j], exponents[j]);
    }
  }
}

// Unlike a square root, it takes -0 to 0 and -inf to inf.
void PowHalfLoop(int64_t size, const float* x, float* y) {
  MapWhole(size, x, y, [](Vector v) C2B_SIMD {
    return hn::Abs(hn::IfThenElse(hn::Eq(v, Splat(-INFINITY)), v, hn::Sqrt(v)));
  });
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(TranscendentalLoop);
HWY_EXPORT(EluLoop);
HWY_EXPORT(BoxCoxLoop);
HWY_EXPORT(PowLoop);
HWY_EXPORT(PowHalfLoop);

void Apply(Transcendental function, int64_t count, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(TranscendentalLoop)(function, count, x, y);
}

void Elu(int64_t count, const float* x, float alpha, float scale, float* y) {
  HWY_DYNAMIC_DISPATCH(EluLoop)(count, x, alpha, scale, y);
}

void BoxCox(int64_t count, const float* x, const float* power, const float* shift, float floor,
            float* y) {
  HWY_DYNAMIC_DISPATCH(BoxCoxLoop)(count, x, power, shift, floor, y);
}

void Pow(int64_t count, const float* a, int64_t a_step, const float* b, int64_t b_step, float* y) {
  if (a_step == 1 && b_step == 0) {
    if (*b == 1) return Clip(count, a, -INFINITY, INFINITY, y);
    if (*b == 2) return Apply(Algebraic::kSqr, count, a, y);
    if (*b == 3) return Apply(Algebraic::kCube, count, a, y);
    if (*b == -1) return Apply(Algebraic::kReciprocal, count, a, y);
    if (const float exponent = *b; std::abs(exponent) == 0.5F) {
      HWY_DYNAMIC_DISPATCH(PowHalfLoop)(count, a, y);
      if (exponent < 0) Apply(Algebraic::kReciprocal, count, y, y);
      return;
    }
  }
  HWY_DYNAMIC_DISPATCH(PowLoop)(count, a, a_step, b, b_step, y);
}

}  // namespace c2bridge::cpu
#endif
