// caffe2::math. The element-wise functions take a GPU's context too, in files that its compiler
// builds.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "c2bridge/compat/tensor.h"
#include "c2bridge/compat/types.h"

#if defined(__CUDACC__) || defined(__HIP__)
#include "c2bridge/cuda/launch.cuh"
#endif

#ifndef CBLAS_H
enum CBLAS_TRANSPOSE : uint8_t {
  CblasNoTrans = 111,
  CblasTrans = 112
};  // NOLINT(cppcoreguidelines-use-enum-class)
#endif

namespace c2bridge::compat {

// y[i] = f(x[i]...), queued on the context's device.
template <class Function, class T, class... Operands>
struct Elementwise {
  C2B_HOST_DEVICE void operator()(int64_t i) const {
    if constexpr (sizeof...(Operands) == 0) {
      y[i] = f();
    } else if constexpr (sizeof...(Operands) == 1) {
      y[i] = f(x[0][i]);
    } else {
      y[i] = f(x[0][i], x[1][i]);
    }
  }

  Function f;
  T* y;
  std::array<const T*, 2> x;
};

template <class Context, class Function, class T, class... Operands>
void Apply([[maybe_unused]] Context* context, int64_t count, Function f, T* y,
           const Operands*... x) {
  const Elementwise<Function, T, Operands...> element{f, y, {x...}};
  if constexpr (std::is_same_v<Context, caffe2::CPUContext>) {
    for (int64_t i = 0; i < count; ++i) element(i);
  } else {
#if defined(__CUDACC__) || defined(__HIP__)
    GpuQueue::ForEach(count, element, *context);
#else
    static_assert(sizeof(Context) == 0,
                  "math:: on a GPU needs a file that nvcc or hipcc compiles.");
#endif
  }
}

template <class T>
struct Constant {
  T value;
  C2B_HOST_DEVICE T operator()() const { return value; }
};

// alpha * x, or alpha * x + beta * y.
template <class Factor, class T>
struct Linear {
  Factor alpha, beta;
  C2B_HOST_DEVICE T operator()(T x) const { return static_cast<T>(alpha * x); }
  C2B_HOST_DEVICE T operator()(T x, T y) const { return static_cast<T>((alpha * x) + (beta * y)); }
};

// Named so that the compiler's error says what is wrong.
template <class Context>
concept OnlyOnTheCpu = std::is_same_v<Context, caffe2::CPUContext>;

void Gemm(bool a_is_transposed, bool b_is_transposed, int64_t m, int64_t n, int64_t k, float alpha,
          const float* a, const float* b, float beta, float* c);
void Transpose(ScalarType type, ArrayRef<int> extents, ArrayRef<int> axes, const void* x, void* y);

// The image and the window of Im2Col, in the order of its parameters.
struct Patches {
  int channels, height, width, kernel_h, kernel_w, dilation_h, dilation_w, pad_t, pad_l, pad_b,
      pad_r, stride_h, stride_w;
};
void ImageToColumns(const Patches& patches, bool channels_last, const float* image, float* columns);
void ColumnsToImage(const Patches& patches, bool channels_last, const float* columns, float* image);

}  // namespace c2bridge::compat

namespace caffe2::inline c2b::math {

template <class T, class Context>
void Set(int64_t count, std::type_identity_t<T> value, T* y, Context* context) {
  c2bridge::compat::Apply(context, count, c2bridge::compat::Constant<T>{value}, y);
}

template <class T, class Context>
void CopyVector(int64_t count, const T* x, T* y, Context* context) {
  context->CopySameDevice(count, x, y);
}

// Each of these has the template parameters of 2019 and, second, those of 2018.
template <class Factor, class T, class Context>
  requires std::is_arithmetic_v<Factor>
void Scale(int64_t count, Factor alpha, const T* x, T* y, Context* context) {
  c2bridge::compat::Apply(context, count, c2bridge::compat::Linear<Factor, T>{alpha, 0}, y, x);
}
template <class T, class Context>
void Scale(int64_t count, float alpha, const T* x, T* y, Context* context) {
  c2bridge::compat::Apply(context, count, c2bridge::compat::Linear<float, T>{alpha, 0}, y, x);
}
template <class Factor, class T, class Context>
  requires std::is_arithmetic_v<Factor>
void Axpby(int64_t count, Factor alpha, const T* x, Factor beta, T* y, Context* context) {
  c2bridge::compat::Apply(context, count, c2bridge::compat::Linear<Factor, T>{alpha, beta}, y, x,
                          y);
}
template <class T, class Context>
void Axpby(int64_t count, float alpha, const T* x, float beta, T* y, Context* context) {
  c2bridge::compat::Apply(context, count, c2bridge::compat::Linear<float, T>{alpha, beta}, y, x, y);
}
template <class Factor, class T, class Context>
  requires std::is_arithmetic_v<Factor>
void Axpy(int64_t count, Factor alpha, const T* x, T* y, Context* context) {
  Axpby(count, alpha, x, Factor{1}, y, context);
}
template <class T, class Context>
void Axpy(int64_t count, float alpha, const T* x, T* y, Context* context) {
  Axpby(count, alpha, x, 1.0F, y, context);
}

#define C2B_DEFINE_MATH(Name, expression, parameters) \
  struct Name##Function {                             \
    template <class T>                                \
    C2B_HOST_DEVICE T operator() parameters const {   \
      return static_cast<T>(expression);              \
    }                                                 \
  };
#define C2B_DEFINE_UNARY_MATH(Name, expression)                      \
  C2B_DEFINE_MATH(Name, expression, (T x))                           \
  template <class T, class Context>                                  \
  void Name(int64_t count, const T* x, T* y, Context* context) {     \
    c2bridge::compat::Apply(context, count, Name##Function{}, y, x); \
  }
#define C2B_DEFINE_BINARY_MATH(Name, expression)                             \
  C2B_DEFINE_MATH(Name, expression, (T a, T b))                              \
  template <class T, class Context>                                          \
  void Name(int64_t count, const T* a, const T* b, T* y, Context* context) { \
    c2bridge::compat::Apply(context, count, Name##Function{}, y, a, b);      \
  }

C2B_DEFINE_UNARY_MATH(Abs, std::abs(x))
C2B_DEFINE_UNARY_MATH(Exp, std::exp(x))
C2B_DEFINE_UNARY_MATH(Log, std::log(x))
C2B_DEFINE_UNARY_MATH(Neg, -x)
C2B_DEFINE_UNARY_MATH(Sqr, (x * x))
C2B_DEFINE_UNARY_MATH(Sqrt, std::sqrt(x))
C2B_DEFINE_BINARY_MATH(Add, a + b)
C2B_DEFINE_BINARY_MATH(Sub, a - b)
C2B_DEFINE_BINARY_MATH(Mul, (a * b))
C2B_DEFINE_BINARY_MATH(Div, a / b)

#undef C2B_DEFINE_MATH
#undef C2B_DEFINE_UNARY_MATH
#undef C2B_DEFINE_BINARY_MATH

using c2bridge::compat::OnlyOnTheCpu;

template <class T, OnlyOnTheCpu Context>
void Sum(int64_t count, const T* x, T* y, Context* /*context*/,
         const at::Tensor* /*scratch*/ = nullptr) {
  *y = std::reduce(x, x + count, T{0});
}

template <class T, OnlyOnTheCpu Context>
void Dot(int64_t count, const T* a, const T* b, T* y, Context* /*context*/) {
  *y = std::transform_reduce(a, a + count, b, T{0});
}

template <class T, OnlyOnTheCpu Context>
void SumSqr(int64_t count, const T* x, T* y, Context* context,
            const at::Tensor* /*scratch*/ = nullptr) {
  Dot(count, x, x, y, context);
}

// c[m, n] = alpha a[m, k] b[k, n] + beta c, in float.
template <class T, OnlyOnTheCpu Context, class Engine = void>
void Gemm(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k, float alpha,
          const T* a, const T* b, float beta, T* c, Context* /*context*/,
          TensorProto::DataType /*math*/ = TensorProto::FLOAT) {
  c2bridge::compat::Gemm(trans_a == CblasTrans, trans_b == CblasTrans, m, n, k, alpha, a, b, beta,
                         c);
}

// `a` is stored as [m, n].
template <class T, OnlyOnTheCpu Context, class Engine = void>
void Gemv(CBLAS_TRANSPOSE trans_a, int m, int n, float alpha, const T* a, const T* x, float beta,
          T* y, Context* context, TensorProto::DataType /*math*/ = TensorProto::FLOAT) {
  const bool is_transposed = trans_a == CblasTrans;
  Gemm(CblasNoTrans, is_transposed ? CblasNoTrans : CblasTrans, 1, is_transposed ? n : m,
       is_transposed ? m : n, alpha, x, a, beta, y, context);
}

template <class T, OnlyOnTheCpu Context, class Engine = void>
void GemmStridedBatched(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int batches, int m, int n,
                        int k, float alpha, const T* a, int64_t a_stride, const T* b,
                        int64_t b_stride, float beta, T* c, int64_t c_stride, Context* context) {
  for (int i = 0; i < batches; ++i) {
    Gemm(trans_a, trans_b, m, n, k, alpha, a + (i * a_stride), b + (i * b_stride), beta,
         c + (i * c_stride), context);
  }
}

// Over contiguous matrices in 2018, and over arrays of pointers later.
template <class T, OnlyOnTheCpu Context, class Engine = void>
void GemmBatched(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int batches, int m, int n, int k,
                 float alpha, const T* a, const T* b, float beta, T* c, Context* context,
                 const at::Tensor* /*scratch*/ = nullptr) {
  GemmStridedBatched(trans_a, trans_b, batches, m, n, k, alpha, a, int64_t{m} * k, b,
                     int64_t{k} * n, beta, c, int64_t{m} * n, context);
}
template <class T, OnlyOnTheCpu Context, class Engine = void>
void GemmBatched(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int batches, int m, int n, int k,
                 float alpha, const T** a, const T** b, float beta, T** c, Context* context) {
  for (int i = 0; i < batches; ++i)
    Gemm(trans_a, trans_b, m, n, k, alpha, a[i], b[i], beta, c[i], context);
}

template <class T, OnlyOnTheCpu Context>
void Transpose(int rank, const int* extents, const int* axes, const T* x, T* y,
               Context* /*context*/) {
  const auto count = static_cast<size_t>(rank);
  c2bridge::compat::Transpose(c2bridge::kScalarTypeOf<T>, {extents, count}, {axes, count}, x, y);
}
template <class Index, class T, OnlyOnTheCpu Context>
void Transpose(int rank, const int64_t* extents, const int* axes, const T* x, T* y,
               Context* context) {
  Transpose(rank, std::vector<int>(extents, extents + rank).data(), axes, x, y, context);
}
// The form of March 2018.
template <class T, OnlyOnTheCpu Context>
void Transpose(int rank, const int* extents, const int* /*y_extents*/, const int* axes,
               int /*count*/, const T* x, T* y, Context* context) {
  Transpose(rank, extents, axes, x, y, context);
}

template <class T, OnlyOnTheCpu Context, StorageOrder kOrder>
void Im2Col(int channels, int height, int width, int kernel_h, int kernel_w, int dilation_h,
            int dilation_w, int pad_t, int pad_l, int pad_b, int pad_r, int stride_h, int stride_w,
            const T* image, T* columns, Context* /*context*/) {
  c2bridge::compat::ImageToColumns({channels, height, width, kernel_h, kernel_w, dilation_h,
                                    dilation_w, pad_t, pad_l, pad_b, pad_r, stride_h, stride_w},
                                   kOrder == NHWC, image, columns);
}
template <class T, OnlyOnTheCpu Context, StorageOrder kOrder>
void Col2Im(int channels, int height, int width, int kernel_h, int kernel_w, int dilation_h,
            int dilation_w, int pad_t, int pad_l, int pad_b, int pad_r, int stride_h, int stride_w,
            const T* columns, T* image, Context* /*context*/) {
  c2bridge::compat::ColumnsToImage({channels, height, width, kernel_h, kernel_w, dilation_h,
                                    dilation_w, pad_t, pad_l, pad_b, pad_r, stride_h, stride_w},
                                   kOrder == NHWC, columns, image);
}

// In 2018 the source came first.
template <class T, OnlyOnTheCpu Context, int kOrder>
void Im2col(const T* image, int channels, int height, int width, int kernel_h, int kernel_w,
            int dilation_h, int dilation_w, int pad_t, int pad_l, int pad_b, int pad_r,
            int stride_h, int stride_w, T* columns, Context* context) {
  Im2Col<T, Context, StorageOrder{kOrder}>(channels, height, width, kernel_h, kernel_w, dilation_h,
                                           dilation_w, pad_t, pad_l, pad_b, pad_r, stride_h,
                                           stride_w, image, columns, context);
}
template <class T, OnlyOnTheCpu Context, int kOrder>
void Col2im(const T* columns, int channels, int height, int width, int kernel_h, int kernel_w,
            int dilation_h, int dilation_w, int pad_t, int pad_l, int pad_b, int pad_r,
            int stride_h, int stride_w, T* image, Context* context) {
  Col2Im<T, Context, StorageOrder{kOrder}>(channels, height, width, kernel_h, kernel_w, dilation_h,
                                           dilation_w, pad_t, pad_l, pad_b, pad_r, stride_h,
                                           stride_w, columns, image, context);
}

}  // namespace caffe2::inline c2b::math
