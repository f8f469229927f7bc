// Code as users wrote it for Caffe2 1.x, through the old include paths.
namespace caffe2 {
class Blob;
class CPUContext;
class NetBase;
class OperatorBase;
class Predictor;
class Workspace;
}  // namespace caffe2

#include "c2bridge/c10_bridge/analysis.h"
#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/tests/support/nets.h"
#include "caffe2/core/common_omp.h"
#include "caffe2/core/context.h"
#include "caffe2/core/logging.h"
#include "caffe2/core/operator.h"
#include "caffe2/core/operator_gradient.h"
#include "caffe2/utils/conversions.h"

namespace caffe2 {
namespace {

using c2bridge::test::Bench;
using c2bridge::test::Op;
using c2bridge::test::Tensors;

template <class Context>
class PickOp final : public Operator<Context> {
 public:
  USE_OPERATOR_CONTEXT_FUNCTIONS;
  USE_DISPATCH_HELPER;
  PickOp(const OperatorDef& def, Workspace* ws)
      : Operator<Context>(def, ws),
        OP_SINGLE_ARG(int, "offset", offset_, 0),
        order_(StringToStorageOrder(this->template GetSingleArgument<string>("order", "NCHW"))) {}

  bool RunOnDevice() override {
    CAFFE_ENFORCE(order_ == StorageOrder::NCHW, "only NCHW, not order ", order_);
    return DispatchHelper<TensorTypes<float, int>>::call(this, Input(DATA));
  }

 private:
  template <class T>
  bool DoRunWithType() {
    return DispatchHelper<TensorTypes2<int64_t, GenericTensorImplementation>, T>::call(
        this, Input(INDEX));
  }
  template <class T, class Index>
  bool DoRunWithType2() {
    const Tensor& data = Input(DATA);
    const Index index = *Input(INDEX).template data<Index>() + offset_;
    CAFFE_ENFORCE_LT(index, data.numel(), "past the end of ", data.sizes());
    context_.template CopySameDevice<T>(1, data.data<T>() + index,
                                        Output(0, 1, at::dtype<T>())->template mutable_data<T>());
    return true;
  }
  template <class T>
  bool DoRunWithOtherType2() {
    CAFFE_NOT_IMPLEMENTED;
  }

  INPUT_TAGS(DATA, INDEX);
  int offset_;
  StorageOrder order_;
};

class GetPickGradient : public GradientMakerBase {
  using GradientMakerBase::GradientMakerBase;
  vector<OperatorDef> GetGradientDefs() override {
    return SingleGradientDef("PickGradient", "", vector<string>{I(1), O(0), GO(0)},
                             vector<string>{GI(0)},
                             vector<Argument>{MakeArgument<int>("extra", 1)});
  }
};

REGISTER_CPU_OPERATOR(Pick, PickOp<CPUContext>);
REGISTER_GRADIENT(Pick, GetPickGradient);
OPERATOR_SCHEMA(Pick)
    .NumInputs(2)
    .NumOutputs({1, 3})
    .AllowInplace({{1, 0}})
    .SetDoc("One element.")
    .Arg("offset", "Added to the index.", true)
    .Input(0, "data", "")
    .Output(0, "element", "")
    .TensorInferenceFunction([](const OperatorDef& def, const vector<TensorShape>& in) {
      return vector<TensorShape>{CreateTensorShape(
          vector<int>{ArgumentHelper(def).GetSingleArgument<int>("n", 1)}, in[0].data_type())};
    })
    .CostInferenceFunction(PointwiseCostInference<3>);

OPERATOR_SCHEMA(Same).IdenticalTypeAndShape();
OPERATOR_SCHEMA(Rows).IdenticalTypeAndShapeOfInputDim(0, 0);
OPERATOR_SCHEMA(Total).ScalarType(TensorProto::DOUBLE);
REGISTER_CPU_OPERATOR(Update, PickOp<CPUContext>);
OPERATOR_SCHEMA(Update).EnforceInplace({{0, 0}});
NO_GRADIENT(Same);
SHOULD_NOT_DO_GRADIENT(Rows);

TEST(LegacyOperator, DispatchesOnTypesAndEnforces) {
  Bench bench;
  bench.Feed("x", "int32[2] 5 6").Feed("i", "int64[] 0").Feed("wrong", "bool[] 0");
  EXPECT_TENSOR(bench.Run("y = Pick(x i) offset=1")["y"], "int32[1] 6");
  EXPECT_ERROR(bench.Run("y = Pick(x i) offset=2"),
               "(Pick): past the end of [2]: expected index < data.numel(), but they are 2 and 2 "
               "(legacy_operator_test.cc:");
  EXPECT_ERROR(bench.Run("y = Pick(x i) offset=0 order=NHWC"), "only NCHW, not order 1");
  EXPECT_ERROR(bench.Run("y = Pick(wrong i) offset=0"), "does not support tensors of bool");
  EXPECT_THROW(bench.Run("y = Pick(x wrong) offset=0"), EnforceNotMet);
}

TEST(LegacyOperator, ItsSchemaIsEnforced) {
  Bench bench;
  bench.Feed("x", "float[0]").Feed("i", "float[0]").Create("i = Pick(x i) offset=0");
  EXPECT_ERROR(bench.Create("y = Pick(x) offset=0"), "does not allow 1 input");
  EXPECT_ERROR(bench.Create("y z = Pick(x i) offset=0"), "does not allow 2 outputs");
  EXPECT_ERROR(bench.Create("x = Pick(x i) offset=0"), "does not allow input 0 to be output 0");
  EXPECT_ERROR(bench.Create("y = Pick(x i)"), "offset is required");
  EXPECT_ERROR(bench.Create("y = Update(x i)"), "needs input 0 to be output 0");
}

TEST(LegacyOperator, ItsSchemaFeedsTheTraits) {
  const auto inferred = [](std::string_view op, std::string_view inputs) {
    return c2bridge::Join(
        c2bridge::InferOutputs(Op(op), Tensors(inputs)).value_or(vector<Tensor>()));
  };
  EXPECT_EQ(inferred("y = Pick(x i) n=4", "int32[9]; int64[1]"), "int32[4]");
  EXPECT_EQ(inferred("y = Same(x)", "bool[2,3]"), "bool[2,3]");
  EXPECT_EQ(inferred("y = Rows(x)", "bool[2,3]"), "bool[2]");
  EXPECT_EQ(inferred("y = Total(x)", "bool[2,3]"), "double[]");
  EXPECT_EQ(c2bridge::InferCost(Op("y = Pick(x i)"), Tensors("int32[9]; int64[1]"))
                .value_or(c10::Cost{})
                .flops,
            27);
  EXPECT_TRUE(c2bridge::FindTraits("Pick").value_or(c10::OperatorTraits{}).inplace(1, 0));
  EXPECT_STREQ(OpSchemaRegistry::Schema("Pick")->doc(), "One element.");
}

TEST(LegacyOperator, ItsGradientMakerIsATrait) {
  const GradientOpsMeta made =
      GetGradientForOp(Op("y = Pick(x i) offset=2 @cuda:1"), {{.dense_ = "dy"}});
  OperatorDef expected = Op("x_grad = PickGradient(i y dy) extra=1 offset=2 @cuda:1");
  expected.set_name("");
  expected.set_is_gradient_op(true);
  EXPECT_EQ(made.ops_.at(0).DebugString(), expected.DebugString());
  EXPECT_TRUE(made.g_input_.at(0).IsDense() && made.g_input_.at(1).IsEmpty());
  EXPECT_ERROR(GetGradientForOp(Op("y = Pick(x i)"), {{}}), "needs a dense gradient of \"y\"");
  EXPECT_TRUE(GetGradientForOp(Op("y = Same(x)"), {{}}).ops_.empty());
  EXPECT_ERROR(GetGradientForOp(Op("y = Rows(x)"), {{}}), "Rows has no gradient");
}

}  // namespace
}  // namespace caffe2
