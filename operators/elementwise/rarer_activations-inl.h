// The activations beyond those of activations-inl.h.
#pragma once

#include <cmath>

#include "c2bridge/operators/elementwise/activations-inl.h"
#include "c2bridge/operators/elementwise/vectorized.h"

namespace c2bridge {
namespace functors {

struct Selu {
  float alpha, scale = 1;
  C2B_HOST_DEVICE float operator()(float x) const {
    return scale * (x < 0 ? alpha * expm1f(x) : x);
  }
  void OnCpu(int64_t n, const float* x, float* y) const { cpu::Elu(n, x, alpha, scale, y); }
};

struct Gelu {
  bool is_fast;
  C2B_HOST_DEVICE float operator()(float x) const {
    if (is_fast) return x * Sigmoid()(x * (cpu::kFastGeluLinear + (cpu::kFastGeluCubic * x * x)));
    constexpr float kRootOfHalf = 0.70710678F;
    return x * (0.5F * erfcf(-kRootOfHalf * x));
  }
  void OnCpu(int64_t n, const float* x, float* y) const {
    cpu::Apply(is_fast ? cpu::Transcendental::kFastGelu : cpu::Transcendental::kGelu, n, x, y);
  }
};

struct HardSigmoid {
  float alpha, beta;
  C2B_HOST_DEVICE float operator()(float x) const { return Clip{0, 1}((alpha * x) + beta); }
  void OnCpu(int64_t n, const float* x, float* y) const { cpu::HardSigmoid(n, x, alpha, beta, y); }
};

struct Logit {
  Clip clip;
  C2B_HOST_DEVICE float operator()(float x) const { return logf(clip(x) / (1 - clip(x))); }
  void OnCpu(int64_t n, const float* x, float* y) const {
    clip.OnCpu(n, x, y);
    cpu::Apply(cpu::Transcendental::kLogit, n, y, y);
  }
};

struct Softplus : Vectorized<cpu::Transcendental::kSoftplus> {
  C2B_HOST_DEVICE float operator()(float x) const { return Relu()(x) + log1pf(expf(-fabsf(x))); }
};

struct Mish : Vectorized<cpu::Transcendental::kMish> {
  using Types = TypeList<float, double>;
  C2B_HOST_DEVICE float operator()(float x) const { return x * tanhf(log1pf(expf(x))); }
  C2B_HOST_DEVICE double operator()(double x) const { return x * tanh(log1p(exp(x))); }
};

struct Softsign : Vectorized<cpu::Algebraic::kSoftsign> {
  C2B_HOST_DEVICE float operator()(float x) const { return x / (1 + fabsf(x)); }
};

struct Swish : Vectorized<cpu::Transcendental::kSwish> {
  C2B_HOST_DEVICE float operator()(float x) const { return x / (1 + expf(-x)); }
};

struct ThresholdedRelu {
  float alpha;
  C2B_HOST_DEVICE float operator()(float x) const { return x > alpha ? x : 0; }
};

struct Stump {
  float threshold, low, high;
  C2B_HOST_DEVICE float operator()(float x) const { return x <= threshold ? low : high; }
};

struct ReplaceNan {
  using Types = TypeList<float, double>;
  float value;
  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    return __builtin_isnan(x) ? value : x;
  }
};

}  // namespace functors

inline UnaryPlan<functors::Selu> PlanElu(const Tensor& x, float alpha, Outputs out) {
  return PlanUnary(functors::Selu{alpha}, x, out);
}

inline UnaryPlan<functors::Gelu> PlanGelu(const Tensor& x, bool is_fast, Outputs out) {
  return PlanUnary(functors::Gelu{is_fast}, x, out);
}

inline UnaryPlan<functors::Logit> PlanLogit(const Tensor& x, float eps, Outputs out) {
  C2B_CHECK(eps > 0 && eps < 0.5, "eps must lie between 0 and 0.5, not {}", eps);
  return PlanUnary(functors::Logit{{eps, 1 - eps}}, x, out);
}

inline UnaryPlan<functors::Clip> PlanReluN(const Tensor& x, float n, Outputs out) {
  C2B_CHECK(n > 0, "n must be positive, not {}", n);
  return PlanUnary(functors::Clip{0, n}, x, out);
}

template <class Backend>
Builtins RegisterRarerActivations() {
  return Builtins()
      .op("Elu(Tensor X, float alpha=1.0) -> Tensor Y",
          UnaryPlannedBy<functors::Selu, Backend, PlanElu>())
      .op("Selu(Tensor X, float alpha=1.6732632, float scale=1.050701) -> Tensor Y",
          Unary<functors::Selu, Backend>())
      .op("Gelu(Tensor X, bool fast_gelu=False) -> Tensor Y",
          UnaryPlannedBy<functors::Gelu, Backend, PlanGelu>())
      .op("HardSigmoid(Tensor X, float alpha=0.2, float beta=0.5) -> Tensor Y",
          Unary<functors::HardSigmoid, Backend>())
      .op("Logit(Tensor X, float eps=1e-6) -> Tensor Y",
          UnaryPlannedBy<functors::Logit, Backend, PlanLogit>())
      .op("Mish(Tensor X) -> Tensor Y", Unary<functors::Mish, Backend>())
      .op("Softplus(Tensor X) -> Tensor Y", Unary<functors::Softplus, Backend>())
      .op("Softsign(Tensor X) -> Tensor Y", Unary<functors::Softsign, Backend>())
      .op("Swish(Tensor X) -> Tensor Y", Unary<functors::Swish, Backend>())
      .op("ReluN(Tensor X, float n=6.0) -> Tensor Y",
          UnaryPlannedBy<functors::Clip, Backend, PlanReluN>())
      .op("ThresholdedRelu(Tensor X, float alpha=1.0) -> Tensor Y",
          Unary<functors::ThresholdedRelu, Backend>())
      .op("StumpFunc(Tensor X, float threshold=0.0, float low_value=0.0, float high_value=0.0) -> "
          "Tensor Y",
          Unary<functors::Stump, Backend>())
      .op("ReplaceNaN(Tensor X, float value=0.0) -> Tensor Y",
          Unary<functors::ReplaceNan, Backend>());
}

}  // namespace c2bridge
