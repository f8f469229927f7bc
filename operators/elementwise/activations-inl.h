#pragma once

#include <cmath>

#include "c2bridge/operators/cpu/vector_math.h"
#include "c2bridge/operators/elementwise/unary.h"

namespace c2bridge {
namespace functors {

// The comparisons are written so that NaN stays NaN, as in Caffe2.

struct Relu {
  C2B_HOST_DEVICE float operator()(float x) const { return x < 0 ? 0 : x; }
  static void OnCpu(int64_t n, const float* x, float* y) { cpu::Clip(n, x, 0, INFINITY, y); }
};

struct LeakyRelu {
  float alpha;
  C2B_HOST_DEVICE float operator()(float x) const { return x >= 0 ? x : alpha * x; }
  void OnCpu(int64_t n, const float* x, float* y) const {
    cpu::Combine(cpu::Combination::kLeak, n, x, 1, &alpha, 0, y);
  }
};

struct Clip {
  float min, max;
  C2B_HOST_DEVICE float operator()(float x) const {
    const float raised = x < min ? min : x;
    return raised > max ? max : raised;
  }
  void OnCpu(int64_t n, const float* x, float* y) const { cpu::Clip(n, x, min, max, y); }
};

struct Scale {
  using Types = TypeList<float, double>;
  float scale;
  template <class T>
  C2B_HOST_DEVICE T operator()(T x) const {
    return x * scale;
  }
  void OnCpu(int64_t n, const float* x, float* y) const {
    cpu::Combine(cpu::Combination::kMultiply, n, x, 1, &scale, 0, y);
  }
};

struct Sigmoid {
  C2B_HOST_DEVICE float operator()(float x) const { return 1 / (1 + expf(-x)); }
  static void OnCpu(int64_t n, const float* x, float* y) { cpu::Sigmoid(n, x, y); }
};

struct Tanh {
  C2B_HOST_DEVICE float operator()(float x) const { return tanhf(x); }
  static void OnCpu(int64_t n, const float* x, float* y) { cpu::Tanh(n, x, y); }
};

}  // namespace functors

template <class Backend>
Builtins RegisterActivations() {
  return Builtins()
      .op("Relu(Tensor X) -> Tensor Y", Unary<functors::Relu, Backend>())
      .op("LeakyRelu(Tensor X, float alpha=0.01) -> Tensor Y",
          Unary<functors::LeakyRelu, Backend>())
      .op("Clip(Tensor X, float min=-3.4028234e38, float max=3.4028234e38) -> Tensor Y",
          Unary<functors::Clip, Backend>())
      .op("Scale(Tensor X, float scale=1.0) -> Tensor Y", Unary<functors::Scale, Backend>())
      .op("Sigmoid(Tensor X) -> Tensor Y", Unary<functors::Sigmoid, Backend>())
      .op("Tanh(Tensor X) -> Tensor Y", Unary<functors::Tanh, Backend>());
}

}  // namespace c2bridge
