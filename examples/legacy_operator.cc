// An operator as it was written from 2019 on: `RowSum` adds up the last axis.
#include <caffe2/core/context.h>
#include <caffe2/core/operator.h>
#include <caffe2/utils/math.h>

namespace caffe2 {
namespace {

template <class Context>
class RowSumOp final : public Operator<Context> {
 public:
  USE_OPERATOR_CONTEXT_FUNCTIONS;
  USE_SIMPLE_CTOR_DTOR(RowSumOp)

  bool RunOnDevice() override {
    return DispatchHelper<TensorTypes<float, int>>::call(this, Input(0));
  }

  template <typename T>
  bool DoRunWithType() {
    const Tensor& x = Input(0);
    CAFFE_ENFORCE_GE(x.dim(), 1, "RowSum needs an axis");
    const int width = x.dim32(x.dim() - 1);
    Tensor* y = Output(0, x.sizes().slice(0, x.dim() - 1), at::dtype<T>());
    for (int64_t row = 0; row < y->numel(); ++row) {
      math::Sum<T, Context>(width, x.data<T>() + (row * width), y->mutable_data<T>() + row,
                            &context_);
    }
    return true;
  }
};

REGISTER_CPU_OPERATOR(RowSum, RowSumOp<CPUContext>);
OPERATOR_SCHEMA(RowSum).NumInputs(1).NumOutputs(1).SetDoc("Adds up the last axis.");
SHOULD_NOT_DO_GRADIENT(RowSum);

}  // namespace
}  // namespace caffe2
