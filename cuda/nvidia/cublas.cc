#include <cublas_v2.h>

#include <algorithm>
#include <climits>

#include "c2bridge/cuda/libraries.h"

namespace c2bridge::inline C2B_VENDOR {
namespace {

void CheckCublas(cublasStatus_t status, const char* doing) {
  C2B_CHECK(status == CUBLAS_STATUS_SUCCESS, "cuBLAS cannot {}: {}", doing,
            cublasGetStatusString(status));
}

}  // namespace

bool LibraryMatMul(const MatMulPlan& plan, GPUContext& context) {
  const Product& p = plan.product;
  const Walk<2>& batches = plan.batches;
  if (p.k == 0 || std::max({p.m, p.n, p.k, batches.count}) > INT_MAX) return false;

  const auto [m, n, k] =
      std::array{static_cast<int>(p.m), static_cast<int>(p.n), static_cast<int>(p.k)};
  const auto [a_step, b_step] = batches.inner_strides();
  const float one = 1;
  const float zero = 0;
  for (int64_t first = 0; first < batches.count; first += batches.inner_extent()) {
    // cuBLAS is column-major, so it computes the transpose: b' a'.
    const Product run = plan.At(first);
    CheckCublas(cublasSgemmStridedBatched(
                    context.cublas_handle(), p.b_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                    p.a_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, m, k, &one, run.b,
                    p.b_is_transposed ? k : n, b_step * p.k * p.n, run.a, p.a_is_transposed ? m : k,
                    a_step * p.m * p.k, &zero, run.c, n, p.m * p.n,
                    static_cast<int>(batches.inner_extent())),
                "multiply the matrices");
  }
  return true;
}

}  // namespace c2bridge::inline C2B_VENDOR

cublasContext* caffe2::CUDAContext::cublas_handle() const {
  c2bridge::Lane& mine = lane();
  if (mine.cublas == nullptr) {
    cublasHandle_t handle = nullptr;
    c2bridge::CheckCublas(cublasCreate(&handle), "start");
    c2bridge::CheckCublas(cublasSetStream(handle, mine.stream), "take the stream");
    mine.cublas = handle;
  }
  return static_cast<cublasHandle_t>(mine.cublas);
}
