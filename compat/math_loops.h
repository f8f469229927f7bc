// What caffe2::math is made of.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "c2bridge/core/context.h"
#include "c2bridge/operators/nn/matmul.h"

#if defined(__CUDACC__) || defined(__HIP__)
#include "c2bridge/cuda/launch.cuh"
#endif

#define C2B_FOR_EACH_UNARY_MATH(X) \
  X(Abs, std::abs(x))              \
  X(Exp, std::exp(x)) X(Log, std::log(x)) X(Neg, -x) X(Sqr, (x * x)) X(Sqrt, std::sqrt(x))
#define C2B_FOR_EACH_BINARY_MATH(X) X(Add, x + y) X(Sub, x - y) X(Mul, (x * y)) X(Div, x / y)

namespace c2bridge::compat {

// Named so that the compiler's error says what is wrong.
template <class Context>
concept OnlyOnTheCpu = std::is_same_v<Context, CPUContext>;

#define C2B_DEFINE_MATH_FUNCTION(Name, expression)                       \
  struct Name##Function {                                                \
    template <class T>                                                   \
    C2B_HOST_DEVICE T operator()(T x, [[maybe_unused]] T y = {}) const { \
      return static_cast<T>(expression);                                 \
    }                                                                    \
  };
C2B_FOR_EACH_UNARY_MATH(C2B_DEFINE_MATH_FUNCTION)
C2B_FOR_EACH_BINARY_MATH(C2B_DEFINE_MATH_FUNCTION)
#undef C2B_DEFINE_MATH_FUNCTION

template <class T>
struct Constant {
  T value;
  C2B_HOST_DEVICE T operator()() const { return value; }
};

template <class Factor>
struct Coefficient {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Coefficient(Number number) : value(static_cast<Factor>(number)) {}
  Coefficient(const Factor* on_device) : pointer(on_device) {}

  C2B_HOST_DEVICE Factor operator*() const { return pointer != nullptr ? *pointer : value; }

  Factor value{};
  const Factor* pointer = nullptr;
};

// Where the caller does not name the factor's type.
template <class T>
using FactorFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

// alpha * x, or alpha * x + beta * y.
template <class Factor, class T>
struct Linear {
  Coefficient<Factor> alpha, beta;
  C2B_HOST_DEVICE T operator()(T x) const { return static_cast<T>(*alpha * x); }
  C2B_HOST_DEVICE T operator()(T x, T y) const {
    return static_cast<T>((*alpha * x) + (*beta * y));
  }
};

// y[i] = f(x[0][i], ...).
template <class Function, class T, size_t kOperands>
struct Elementwise {
  C2B_HOST_DEVICE void operator()(int64_t i) const {
    if constexpr (kOperands == 0) {
      y[i] = f();
    } else if constexpr (kOperands == 1) {
      y[i] = f(x[0][i]);
    } else {
      y[i] = f(x[0][i], x[1][i]);
    }
  }

  Function f;
  T* y;
  std::array<const T*, 2> x;
};

// For other compilers, math_gpu.cu has its instances for float.
template <class Element, class Context>
void Launch(int64_t count, const Element& element, Context& context);

#if defined(__CUDACC__) || defined(__HIP__)
template <class Element, class Context>
void Launch(int64_t count, const Element& element, Context& context) {
  GpuQueue::ForEach(count, element, context);
}
#endif

template <class Context, class Function, class T, class... Operands>
void Apply([[maybe_unused]] Context* context, int64_t count, Function f, T* y,
           const Operands*... x) {
  const Elementwise<Function, T, sizeof...(x)> element{f, y, {x...}};
  if constexpr (OnlyOnTheCpu<Context>) {
    for (int64_t i = 0; i < count; ++i) element(i);
  } else {
    Launch(count, element, *context);
  }
}

void Multiply(const Product& p, Device device);
void Transpose(ScalarType type, ArrayRef<int> extents, ArrayRef<int> axes, const void* x, void* y);

// The image and the window of Im2Col, in the order of its parameters.
struct Patches {
  int channels, height, width, kernel_h, kernel_w, dilation_h, dilation_w;
  int pad_t, pad_l, pad_b, pad_r, stride_h, stride_w;
};
void ImageToColumns(const Patches& patches, bool channels_last, const float* image, float* columns);
void ColumnsToImage(const Patches& patches, bool channels_last, const float* columns, float* image);

}  // namespace c2bridge::compat
