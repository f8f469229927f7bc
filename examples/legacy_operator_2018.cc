// An operator as it was written until mid-2018, so it needs -DC2BRIDGE_CAFFE2_2018.
// `Delta` gives the change in its input since the last run, times `gain`.
#include <caffe2/core/context.h>
#include <caffe2/core/operator.h>
#include <caffe2/utils/math.h>

namespace caffe2 {
namespace {

template <typename T, class Context>
class DeltaOp final : public Operator<Context> {
 public:
  USE_OPERATOR_CONTEXT_FUNCTIONS;
  DeltaOp(const OperatorDef& def, Workspace* ws)
      : Operator<Context>(def, ws), gain_(OperatorBase::GetSingleArgument<float>("gain", 1)) {}

  bool RunOnDevice() override {
    const Tensor<Context>& x = Input(0);
    const vector<TIndex>& shape = x.dims();
    if (previous_.dims() != shape) {
      previous_.Resize(shape);
      math::Set<T, Context>(x.size(), 0, previous_.template mutable_data<T>(), &context_);
    }
    Tensor<Context>* y = Output(0);
    y->ResizeLike(x);
    T* delta = y->template mutable_data<T>();
    math::Sub<T, Context>(x.size(), x.template data<T>(), previous_.template data<T>(), delta,
                          &context_);
    math::Scale<T, Context>(x.size(), gain_, delta, delta, &context_);
    previous_.template CopyFrom<Context, Context>(x, &context_);
    return true;
  }

 private:
  float gain_;
  Tensor<Context> previous_;
};

class GetDeltaGradient : public GradientMakerBase {
  using GradientMakerBase::GradientMakerBase;
  vector<OperatorDef> GetGradientDefs() override {
    return SingleGradientDef("DeltaGradient", "", vector<string>{GO(0)}, vector<string>{GI(0)});
  }
};

REGISTER_CPU_OPERATOR(Delta, DeltaOp<float, CPUContext>);
OPERATOR_SCHEMA(Delta).NumInputs(1).NumOutputs(1).IdenticalTypeAndShape().Arg("gain", "A factor.");
REGISTER_GRADIENT(Delta, GetDeltaGradient);

}  // namespace
}  // namespace caffe2
