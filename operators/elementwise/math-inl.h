// The functions of <cmath>, and their relatives.
#pragma once

#include <cmath>

#include "c2bridge/operators/elementwise/arithmetic-inl.h"
#include "c2bridge/operators/elementwise/unary.h"
#include "c2bridge/operators/elementwise/vectorized.h"

namespace c2bridge {
namespace functors {

struct Abs : Vectorized<cpu::Algebraic::kAbs> {
  C2B_HOST_DEVICE float operator()(float x) const { return fabsf(x); }
};
struct Ceil : Vectorized<cpu::Algebraic::kCeil> {
  C2B_HOST_DEVICE float operator()(float x) const { return ceilf(x); }
};
struct Floor : Vectorized<cpu::Algebraic::kFloor> {
  C2B_HOST_DEVICE float operator()(float x) const { return floorf(x); }
};
struct Reciprocal : Vectorized<cpu::Algebraic::kReciprocal> {
  C2B_HOST_DEVICE float operator()(float x) const { return 1 / x; }
};
struct Rsqrt : Vectorized<cpu::Algebraic::kRsqrt> {
  C2B_HOST_DEVICE float operator()(float x) const { return 1 / sqrtf(x); }
};
struct Sqr : Vectorized<cpu::Algebraic::kSqr> {
  C2B_HOST_DEVICE float operator()(float x) const { return x * x; }
};
struct Acos : Vectorized<cpu::Transcendental::kAcos> {
  C2B_HOST_DEVICE float operator()(float x) const { return acosf(x); }
};
struct Asin : Vectorized<cpu::Transcendental::kAsin> {
  C2B_HOST_DEVICE float operator()(float x) const { return asinf(x); }
};
struct Atan : Vectorized<cpu::Transcendental::kAtan> {
  C2B_HOST_DEVICE float operator()(float x) const { return atanf(x); }
};
struct Cbrt : Vectorized<cpu::Transcendental::kCbrt> {
  C2B_HOST_DEVICE float operator()(float x) const { return cbrtf(x); }
};
struct Cos : Vectorized<cpu::Transcendental::kCos> {
  C2B_HOST_DEVICE float operator()(float x) const { return cosf(x); }
};
struct Cosh : Vectorized<cpu::Transcendental::kCosh> {
  C2B_HOST_DEVICE float operator()(float x) const { return coshf(x); }
};
struct Erf : Vectorized<cpu::Transcendental::kErf> {
  C2B_HOST_DEVICE float operator()(float x) const { return erff(x); }
};
struct Exp : Vectorized<cpu::Transcendental::kExp> {
  C2B_HOST_DEVICE float operator()(float x) const { return expf(x); }
};
struct Log : Vectorized<cpu::Transcendental::kLog> {
  C2B_HOST_DEVICE float operator()(float x) const { return logf(x); }
};
struct Log1p : Vectorized<cpu::Transcendental::kLog1p> {
  C2B_HOST_DEVICE float operator()(float x) const { return log1pf(x); }
};
struct Sin : Vectorized<cpu::Transcendental::kSin> {
  C2B_HOST_DEVICE float operator()(float x) const { return sinf(x); }
};
struct Sinh : Vectorized<cpu::Transcendental::kSinh> {
  C2B_HOST_DEVICE float operator()(float x) const { return sinhf(x); }
};
struct Tan : Vectorized<cpu::Transcendental::kTan> {
  C2B_HOST_DEVICE float operator()(float x) const { return tanf(x); }
};

struct Sqrt : Vectorized<cpu::Algebraic::kSqrt> {
  using Types = TypeList<float, double>;
  C2B_HOST_DEVICE float operator()(float x) const { return sqrtf(x); }
  C2B_HOST_DEVICE double operator()(double x) const { return sqrt(x); }
};

struct Cube : Vectorized<cpu::Algebraic::kCube> {
  using Types = Mul::Types;
  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    return Mul()(Mul()(x, x), x);
  }
};

struct Negative : Vectorized<cpu::Algebraic::kNegative> {
  using Types = Mul::Types;
  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>(-static_cast<Wrapping<T>>(x));
  }
};

// 0 for NaN.
struct Sign : Vectorized<cpu::Algebraic::kSign> {
  using Types = Mul::Types;
  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>((x > 0) - (x < 0));
  }
};

struct Mod {
  using Types = TypeList<int32_t, int64_t>;
  int64_t divisor;
  bool sign_follows_divisor;

  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    if (divisor == -1) return 0;  // The lowest integer would trap.
    const int64_t rest = x % divisor;
    const bool moves = sign_follows_divisor & (rest != 0) & ((rest < 0) != (divisor < 0));
    return static_cast<T>(rest + (divisor * moves));
  }
};

struct Pow {
  using Types = TypeList<float>;
  C2B_HOST_DEVICE float operator()(float x, float exponent) const { return powf(x, exponent); }
  static void OnCpu(int64_t n, const float* a, int64_t a_step, const float* b, int64_t b_step,
                    float* y) {
    cpu::Pow(n, a, a_step, b, b_step, y);
  }
};

struct FixedPow {
  float exponent;
  C2B_HOST_DEVICE float operator()(float x) const {
    return exponent == 2 ? x * x : powf(x, exponent);
  }
  void OnCpu(int64_t n, const float* x, float* y) const { cpu::Pow(n, x, 1, &exponent, 0, y); }
};

}  // namespace functors

inline UnaryPlan<functors::Mod> PlanMod(const Tensor& x, int64_t divisor, bool sign_follows_divisor,
                                        Outputs out) {
  C2B_CHECK(divisor != 0, "divisor must be given, and must not be 0");
  return PlanUnary(functors::Mod{divisor, sign_follows_divisor}, x, out);
}

struct PowPlan {
  BinaryPlan operands;
  std::optional<float> exponent;  // Stands for the second operand.
};

inline PowPlan PlanPow(const Tensor& x, const Tensor* exponents, std::optional<float> exponent,
                       const BroadcastRule& rule, Outputs out) {
  if (exponents != nullptr) return {PlanBinary<functors::Pow>(x, *exponents, rule, out)};
  C2B_CHECK(exponent.has_value(), "the exponent must be an argument or a second input");
  return {PlanBinary<functors::Pow>(x, x, {}, out), exponent};
}

template <class Backend>
void RunPow(const PowPlan& p, typename Backend::Context& context) {
  if (!p.exponent) return RunBinary<functors::Pow, Backend>(p.operands, context);
  Backend::Map(functors::FixedPow{*p.exponent}, p.operands.walk.count,
               static_cast<const float*>(p.operands.a), static_cast<float*>(p.operands.y), context);
}

template <class Backend>
Builtins RegisterMath() {
  return Builtins()
      .op("Abs(Tensor X) -> Tensor Y", Unary<functors::Abs, Backend>())
      .op("Acos(Tensor X) -> Tensor Y", Unary<functors::Acos, Backend>())
      .op("Asin(Tensor X) -> Tensor Y", Unary<functors::Asin, Backend>())
      .op("Atan(Tensor X) -> Tensor Y", Unary<functors::Atan, Backend>())
      .op("Cbrt(Tensor X) -> Tensor Y", Unary<functors::Cbrt, Backend>())
      .op("Ceil(Tensor X) -> Tensor Y", Unary<functors::Ceil, Backend>())
      .op("Cos(Tensor X) -> Tensor Y", Unary<functors::Cos, Backend>())
      .op("Cosh(Tensor X) -> Tensor Y", Unary<functors::Cosh, Backend>())
      .op("Cube(Tensor X) -> Tensor Y", Unary<functors::Cube, Backend>())
      .op("Erf(Tensor X) -> Tensor Y", Unary<functors::Erf, Backend>())
      .op("Exp(Tensor X) -> Tensor Y", Unary<functors::Exp, Backend>())
      .op("Floor(Tensor X) -> Tensor Y", Unary<functors::Floor, Backend>())
      .op("Log(Tensor X) -> Tensor Y", Unary<functors::Log, Backend>())
      .op("Log1p(Tensor X) -> Tensor Y", Unary<functors::Log1p, Backend>())
      .op("Negative(Tensor X) -> Tensor Y",
          Unary<functors::Negative, Backend>().placement(c10::Placement::kShapeArithmeticOnHost))
      .op("Reciprocal(Tensor X) -> Tensor Y", Unary<functors::Reciprocal, Backend>())
      .op("Rsqrt(Tensor X) -> Tensor Y", Unary<functors::Rsqrt, Backend>())
      .op("Sign(Tensor X) -> Tensor Y", Unary<functors::Sign, Backend>())
      .op("Sin(Tensor X) -> Tensor Y", Unary<functors::Sin, Backend>())
      .op("Sinh(Tensor X) -> Tensor Y", Unary<functors::Sinh, Backend>())
      .op("Sqr(Tensor X) -> Tensor Y", Unary<functors::Sqr, Backend>())
      .op("Sqrt(Tensor X) -> Tensor Y", Unary<functors::Sqrt, Backend>())
      .op("Tan(Tensor X) -> Tensor Y", Unary<functors::Tan, Backend>())
      .op("Mod(Tensor X, int divisor=0, bool sign_follow_divisor=False) -> Tensor Y",
          UnaryPlannedBy<functors::Mod, Backend, PlanMod>().placement(
              c10::Placement::kShapeArithmeticOnHost))
      .op(Format("Pow(Tensor X, Tensor? exponents, float? exponent=None, {}) -> Tensor Y",
                 BroadcastRule::kArguments),
          Options()
              .plan<PlanPow>()
              .kernel<RunPow<Backend>>(Backend::kDevice)
              .inplace(0, 0)
              .inplace(1, 0));
}

}  // namespace c2bridge
