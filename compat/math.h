// caffe2::math. A GPU's context serves too, but for Transpose and the Im2Col family. In a file that
// its compiler does not build, the values must then be floats.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "c2bridge/compat/math_loops.h"
#include "c2bridge/compat/tensor.h"
#include "c2bridge/compat/types.h"

#ifndef CBLAS_H
enum CBLAS_TRANSPOSE : uint8_t { CblasNoTrans = 111, CblasTrans = 112 };
#endif

namespace caffe2::inline c2b::math {

using c2bridge::compat::Apply;
using c2bridge::compat::Coefficient;
using c2bridge::compat::FactorFor;
using c2bridge::compat::Linear;
using c2bridge::compat::OnlyOnTheCpu;

template <class T, class Context>
void Set(int64_t count, std::type_identity_t<T> value, T* y, Context* context) {
  Apply(context, count, c2bridge::compat::Constant<T>{value}, y);
}

template <class T, class Context>
void CopyVector(int64_t count, const T* x, T* y, Context* context) {
  context->CopySameDevice(count, x, y);
}

// Each of these has the template parameters of 2019 and, second, those of 2018. A factor is a
// number, or points to one on the context's device.
#define C2B_DEFINE_LINEAR_MATH(Factor, ...)                                                        \
  template <__VA_ARGS__>                                                                           \
  void Scale(int64_t count, Coefficient<Factor> alpha, const T* x, T* y, Context* context) {       \
    Apply(context, count, Linear<Factor, T>{alpha, 0}, y, x);                                      \
  }                                                                                                \
  template <__VA_ARGS__>                                                                           \
  void Axpby(int64_t count, Coefficient<Factor> alpha, const T* x, Coefficient<Factor> beta, T* y, \
             Context* context) {                                                                   \
    Apply(context, count, Linear<Factor, T>{alpha, beta}, y, x, y);                                \
  }                                                                                                \
  template <__VA_ARGS__>                                                                           \
  void Axpy(int64_t count, Coefficient<Factor> alpha, const T* x, T* y, Context* context) {        \
    Apply(context, count, Linear<Factor, T>{alpha, 1}, y, x, y);                                   \
  }

C2B_DEFINE_LINEAR_MATH(Factor, class Factor, class T, class Context)
C2B_DEFINE_LINEAR_MATH(FactorFor<T>, class T, class Context)

#define C2B_DEFINE_UNARY_MATH(Name, expression)                      \
  template <class T, class Context>                                  \
  void Name(int64_t count, const T* x, T* y, Context* context) {     \
    Apply(context, count, c2bridge::compat::Name##Function{}, y, x); \
  }
#define C2B_DEFINE_BINARY_MATH(Name, expression)                             \
  template <class T, class Context>                                          \
  void Name(int64_t count, const T* a, const T* b, T* y, Context* context) { \
    Apply(context, count, c2bridge::compat::Name##Function{}, y, a, b);      \
  }

C2B_FOR_EACH_UNARY_MATH(C2B_DEFINE_UNARY_MATH)
C2B_FOR_EACH_BINARY_MATH(C2B_DEFINE_BINARY_MATH)

#undef C2B_DEFINE_LINEAR_MATH
#undef C2B_DEFINE_UNARY_MATH
#undef C2B_DEFINE_BINARY_MATH

// c[m, n] = alpha a[m, k] b[k, n] + beta c, in float.
template <class T, class Context, class Engine = void>
void Gemm(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k, float alpha,
          const T* a, const T* b, float beta, T* c, Context* context,
          TensorProto::DataType /*math*/ = TensorProto::FLOAT) {
  const int64_t count = int64_t{m} * n;
  const at::Tensor scratch =
      beta == 0 ? at::Tensor() : at::Tensor({count}, c10::kFloat, context->device());
  float* product = beta == 0 ? c : scratch.write<float>();
  c2bridge::compat::Multiply(
      {m, n, k, trans_a == CblasTrans, trans_b == CblasTrans, a, b, nullptr, product},
      context->device());
  if (beta != 0) {
    Axpby(count, alpha, product, beta, c, context);
  } else if (alpha != 1) {
    Scale(count, alpha, c, c, context);
  }
}

template <class T, class Context>
void Dot(int count, const T* a, const T* b, T* y, Context* context) {
  if constexpr (OnlyOnTheCpu<Context>) {
    *y = std::transform_reduce(a, a + count, b, T{0});
  } else {
    Gemm(CblasNoTrans, CblasTrans, 1, 1, count, 1, a, b, 0, y, context);
  }
}

template <class T, class Context>
void Sum(int count, const T* x, T* y, Context* context, const at::Tensor* /*scratch*/ = nullptr) {
  if constexpr (OnlyOnTheCpu<Context>) {
    *y = std::reduce(x, x + count, T{0});
  } else {
    const at::Tensor ones({count}, c10::kFloat, context->device());
    Set<float>(count, 1, ones.write<float>(), context);
    Dot(count, x, ones.read<float>(), y, context);
  }
}

template <class T, class Context>
void SumSqr(int count, const T* x, T* y, Context* context,
            const at::Tensor* /*scratch*/ = nullptr) {
  Dot(count, x, x, y, context);
}

// `a` is stored as [m, n].
template <class T, class Context, class Engine = void>
void Gemv(CBLAS_TRANSPOSE trans_a, int m, int n, float alpha, const T* a, const T* x, float beta,
          T* y, Context* context, TensorProto::DataType /*math*/ = TensorProto::FLOAT) {
  const bool is_transposed = trans_a == CblasTrans;
  Gemm(CblasNoTrans, is_transposed ? CblasNoTrans : CblasTrans, 1, is_transposed ? n : m,
       is_transposed ? m : n, alpha, x, a, beta, y, context);
}

template <class T, class Context, class Engine = void>
void GemmStridedBatched(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int batches, int m, int n,
                        int k, float alpha, const T* a, int64_t a_stride, const T* b,
                        int64_t b_stride, float beta, T* c, int64_t c_stride, Context* context) {
  for (int i = 0; i < batches; ++i) {
    Gemm(trans_a, trans_b, m, n, k, alpha, a + (i * a_stride), b + (i * b_stride), beta,
         c + (i * c_stride), context);
  }
}

// Over contiguous matrices in 2018, and over arrays of pointers later.
template <class T, class Context, class Engine = void>
void GemmBatched(CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int batches, int m, int n, int k,
                 float alpha, const T* a, const T* b, float beta, T* c, Context* context,
                 const at::Tensor* /*scratch*/ = nullptr) {
  GemmStridedBatched(trans_a, trans_b, batches, m, n, k, alpha, a, int64_t{m} * k, b,
                     int64_t{k} * n, beta, c, int64_t{m} * n, context);
}
template <class T, class Context, class Engine = void>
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
