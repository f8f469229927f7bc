#pragma once

#include <type_traits>

#include "c2bridge/operators/cpu/vector_math.h"
#include "c2bridge/operators/elementwise/broadcast.h"

namespace c2bridge {
namespace functors {

// Integers wrap around, so they are computed without a sign.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <cpu::Combination kCombination>
struct Arithmetic {
  using Types = TypeList<float, double, int32_t, int64_t>;

  static void OnCpu(int64_t n, const float* a, int64_t a_step, const float* b, int64_t b_step,
                    float* y) {
    cpu::Combine(kCombination, n, a, a_step, b, b_step, y);
  }
};

struct Add : Arithmetic<cpu::Combination::kAdd> {
  template <class T>
  C2B_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Sub : Arithmetic<cpu::Combination::kSubtract> {
  template <class T>
  C2B_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
};

struct Mul : Arithmetic<cpu::Combination::kMultiply> {
  template <class T>
  C2B_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
};

struct Div : Arithmetic<cpu::Combination::kDivide> {
  template <class T>
  C2B_HOST_DEVICE T operator()(T a, T b) const {
    // Both would trap: the lowest integer by -1, and a zero, which a device only flags.
    if (std::is_integral_v<T> && (b == -1 || b == 0)) return Mul()(a, b);
    return a / b;
  }
};

struct PRelu : Arithmetic<cpu::Combination::kLeak> {
  using Types = TypeList<float>;
  C2B_HOST_DEVICE float operator()(float x, float slope) const { return x >= 0 ? x : slope * x; }
};

}  // namespace functors

template <class Functor, class Backend>
void RunBinary(const BinaryPlan& p, typename Backend::Context& context) {
  VisitType(typename Functor::Types{}, p.type, [&]<class T> {
    const auto* b = static_cast<const T*>(p.b);
    if constexpr (std::is_same_v<Functor, functors::Div> && std::is_integral_v<T>) {
      Backend::RejectZero(p.b_count, b, "integer division by zero", context);
    }
    Backend::Broadcast(Functor(), p.walk, static_cast<const T*>(p.a), b, static_cast<T*>(p.y),
                       context);
  });
}

template <class Functor>
BinaryPlan PlanBinary(const Tensor& a, const Tensor& b, const BroadcastRule& rule, Outputs out) {
  CheckType(typename Functor::Types{}, a.scalar_type());
  return PlanBroadcast(a, b, rule, out);
}

template <class Functor, class Backend>
Options Binary() {
  return Options()
      .plan<PlanBinary<Functor>>()
      .template kernel<RunBinary<Functor, Backend>>(Backend::kDevice)
      .inplace(0, 0)
      .inplace(1, 0)
      .placement(c10::Placement::kShapeArithmeticOnHost);
}

inline BinaryPlan PlanPRelu(const Tensor& x, const Tensor& slope, const Layout& layout,
                            Outputs out) {
  CheckType(functors::PRelu::Types{}, x.scalar_type());
  return PlanPerChannel(x, slope, layout, out);
}

inline BinaryPlan PlanRowMul(const Tensor& matrix, const Tensor& weights, Outputs out) {
  CheckType(functors::Mul::Types{}, matrix.scalar_type());
  return PlanPerRow(matrix, weights, out);
}

template <class Backend>
Builtins RegisterArithmetic() {
  return Builtins()
      .op(BinarySchema("Add"), Binary<functors::Add, Backend>())
      .op(BinarySchema("Sub"), Binary<functors::Sub, Backend>())
      .op(BinarySchema("Mul"), Binary<functors::Mul, Backend>())
      .op(BinarySchema("Div"), Binary<functors::Div, Backend>())
      .op("RowMul(Tensor matrix, Tensor weights) -> Tensor Y",
          Options()
              .plan<PlanRowMul>()
              .kernel<RunBinary<functors::Mul, Backend>>(Backend::kDevice)
              .inplace(0, 0))
      .op(R"(PRelu(Tensor X, Tensor slope, str order="NCHW") -> Tensor Y)",
          Options()
              .plan<PlanPRelu>()
              .kernel<RunBinary<functors::PRelu, Backend>>(Backend::kDevice)
              .inplace(0, 0)
              .weights({1}));
}

}  // namespace c2bridge
