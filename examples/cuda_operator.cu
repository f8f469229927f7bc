// GPU operators both ways: the class `Square`, and the c10 kernel `Shares`.
#include <ATen/core/op_registration/op_registration.h>
#include <caffe2/core/context_gpu.h>
#include <caffe2/core/export_c10_op_to_caffe2.h>
#include <caffe2/utils/math.h>

namespace caffe2 {
namespace {

__global__ void SquareKernel(size_t count, const float* x, float* y) {
  CUDA_1D_KERNEL_LOOP(i, count) { y[i] = x[i] * x[i]; }
}

class SquareOp final : public Operator<CUDAContext> {
 public:
  using Operator::Operator;

  bool RunOnDevice() override {
    const TensorCUDA& x = Input(0);
    TensorCUDA* y = Output(0, x.sizes(), at::dtype<float>());
    SquareKernel<<<CAFFE_GET_BLOCKS(x.numel()), CAFFE_CUDA_NUM_THREADS, 0,
                   context_.cuda_stream()>>>(x.numel(), x.data<float>(), y->mutable_data<float>());
    return true;
  }
};

REGISTER_CUDA_OPERATOR(Square, SquareOp);

// For a vector: each element's share of the total.
at::Tensor Shares(const at::Tensor& x) {
  CUDAContext context(x.device());  // Contexts of one thread and device share a stream.
  const at::Tensor factors = at::empty({2}, x.options());
  float* one = factors.data_ptr<float>();
  float* total = one + 1;
  math::Set<float>(1, 1, one, &context);
  math::Sum(x.dim32(0), x.data_ptr<float>(), total, &context);
  math::Div(1, one, total, total, &context);
  at::Tensor y = at::empty_like(x);
  math::Scale(x.numel(), total, x.data_ptr<float>(), y.data_ptr<float>(), &context);
  return y;
}

const auto registry = c10::RegisterOperators().op(
    "example::shares", c10::RegisterOperators::options().kernel(c10::DispatchKey::CUDA, &Shares));
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CUDA("example::shares", Shares)

}  // namespace
}  // namespace caffe2
