// Operators that map each element with the parameters of its column, or with its partner.
#pragma once

#include <cmath>
#include <type_traits>

#include "c2bridge/operators/cpu/transcendental.h"
#include "c2bridge/operators/cpu/vector_math.h"
#include "c2bridge/operators/elementwise/rows.h"

namespace c2bridge {
namespace functors {

struct Affine {
  using Types = TypeList<float>;
  C2B_HOST_DEVICE float operator()(float x, float weight, float bias) const {
    return (x * weight) + bias;
  }
  static void OnCpu(int64_t n, const float* x, const float* weight, const float* bias, float* y) {
    cpu::MultiplyAdd(n, x, weight, bias, y);
  }
};

struct BoxCox {
  using Types = TypeList<float, double>;
  static constexpr float kFloor = 1e-6F;

  template <class T>
  C2B_HOST_DEVICE T operator()(T x, T power, T shift) const {
    const T base = x + shift < kFloor ? kFloor : x + shift;
    return power == 0 ? std::log(base) : std::expm1(power * std::log(base)) / power;
  }
  static void OnCpu(int64_t n, const float* x, const float* power, const float* shift, float* y) {
    cpu::BoxCox(n, x, power, shift, kFloor, y);
  }
};

struct Gate {
  C2B_HOST_DEVICE float operator()(float x, float gate) const { return x / (1 + expf(-gate)); }
  // The steps are 2 where each half has one element.
  void OnCpu(int64_t n, const float* x, int64_t step, const float* gate, int64_t /*gate_step*/,
             float* y) const {
    if (step == 1) return cpu::Combine(cpu::Combination::kGate, n, x, 1, gate, 1, y);
    for (int64_t i = 0; i < n; ++i) y[i] = (*this)(x[i * step], gate[i * step]);
  }
};

}  // namespace functors

// y[row, column] = f(x[row, column], first[column], second[column]).
struct PerColumnPlan {
  ScalarType type;
  int64_t rows, columns;
  const void *x, *first, *second;
  void* y;
};

template <class Functor>
PerColumnPlan PlanPerColumn(const Tensor& x, const Tensor& first, const Tensor& second, int axis,
                            Outputs out) {
  const ScalarType type = x.scalar_type();
  CheckType(typename Functor::Types{}, type);
  const int64_t rows = x.shape().Sub(0, axis).numel();
  const int64_t columns = x.shape().Sub(axis, x.dim()).numel();
  for (const Tensor* parameter : {&first, &second}) {
    C2B_CHECK(x.numel() == 0 || (parameter->scalar_type() == type && parameter->numel() == columns),
              "expected a {} for each of {}, not {}", type, Counted(columns, "column"), *parameter);
  }
  return {type,
          rows,
          columns,
          x.read_raw(),
          first.read_raw(),
          second.read_raw(),
          out.Make(0, type, x.shape())};
}

inline PerColumnPlan PlanElementwiseLinear(const Tensor& x, const Tensor& weight,
                                           const Tensor& bias, int64_t axis, Outputs out) {
  return PlanPerColumn<functors::Affine>(x, weight, bias, CanonicalAxis(axis, x.dim()), out);
}

inline PerColumnPlan PlanBoxCox(const Tensor& x, const Tensor& power, const Tensor& shift,
                                Outputs out) {
  C2B_CHECK(x.dim() >= 1, "the data needs at least 1 dimension");
  return PlanPerColumn<functors::BoxCox>(x, power, shift, 1, out);
}

template <class Functor, class T>
struct PerColumnElement {
  int64_t columns;
  const T *x, *first, *second;
  T* y;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    y[i] = Functor()(x[i], first[i % columns], second[i % columns]);
  }

  // On the CPU, for part of a row.
  void operator()(int64_t row, int64_t column, int64_t length) const {
    const T* from = x + (row * columns);
    T* to = y + (row * columns);
    if constexpr (requires { Functor::OnCpu(length, x, first, second, y); }) {
      Functor::OnCpu(length, from + column, first + column, second + column, to + column);
    } else {
      for (int64_t i = column; i < column + length; ++i)
        to[i] = Functor()(from[i], first[i], second[i]);
    }
  }
};

template <class Functor, class Backend>
void RunPerColumn(const PerColumnPlan& p, typename Backend::Context& context) {
  VisitType(typename Functor::Types{}, p.type, [&]<class T> {
    const PerColumnElement<Functor, T> element{
        p.columns, static_cast<const T*>(p.x), static_cast<const T*>(p.first),
        static_cast<const T*>(p.second), static_cast<T*>(p.y)};
    if constexpr (Backend::kDevice == kCPU) {
      ForEachRowPart(p.rows, p.columns, element);
    } else {
      Backend::ForEach(p.rows * p.columns, element, context);
    }
  });
}

// Each row of x has `half` values, and then their gates.
struct GluPlan {
  int64_t rows, half;
  const float* x;
  float* y;
};

inline GluPlan PlanGlu(const Tensor& x, int64_t dim, Outputs out) {
  const int axis = CanonicalAxis(dim, x.dim());
  Shape result = x.shape();
  C2B_CHECK(result[axis] % 2 == 0, "axis {} must have an even extent, not {}", axis, result[axis]);
  result[axis] /= 2;
  const auto [outer, inner] = result.SplitAt(axis);
  return {outer.numel(), inner.numel(), x.read<float>(), out.Make<float>(0, result)};
}

template <class Backend>
void RunGlu(const GluPlan& p, typename Backend::Context& context) {
  Walk<2> walk;
  walk.AddAxis(p.rows, {2 * p.half, 2 * p.half});
  walk.AddAxis(p.half, {1, 1});
  Backend::Broadcast(functors::Gate(), walk, p.x, p.x + p.half, p.y, context);
}

template <class Backend>
Builtins RegisterTransforms() {
  return Builtins()
      .op("ElementwiseLinear(Tensor X, Tensor w, Tensor b, int axis=1) -> Tensor Y",
          Options()
              .plan<PlanElementwiseLinear>()
              .kernel<RunPerColumn<functors::Affine, Backend>>(Backend::kDevice)
              .inplace(0, 0)
              .weights({1, 2}))
      .op("BatchBoxCox(Tensor X, Tensor lambda1, Tensor lambda2) -> Tensor Y",
          Options()
              .plan<PlanBoxCox>()
              .kernel<RunPerColumn<functors::BoxCox, Backend>>(Backend::kDevice)
              .inplace(0, 0)
              .weights({1, 2}))
      .op("Glu(Tensor X, int dim=-1) -> Tensor Y",
          Options().plan<PlanGlu>().kernel<RunGlu<Backend>>(Backend::kDevice));
}

}  // namespace c2bridge
