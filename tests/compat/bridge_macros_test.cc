// The bridge's macros, in each era's spelling.
#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/core/ivalue.h"
#include "ATen/core/op_registration/op_registration.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/nets.h"
#include "caffe2/core/c10_operator.h"
#include "caffe2/core/export_c10_op_to_caffe2.h"
#include "caffe2/core/export_caffe2_op_to_c10.h"
#include "caffe2/core/operator_c10wrapper.h"

namespace caffe2 {
namespace ops {

C10_DECLARE_OP_SCHEMA(Shift);
C10_DEFINE_OP_SCHEMA(Shift,
                     FunctionSchema("early::Shift",
                                    (std::vector<c10::Argument>{
                                        c10::Argument("x"), c10::Argument("p", IntType::get()),
                                        c10::Argument("q", FloatType::get()), c10::Argument("y")}),
                                    (std::vector<c10::Argument>{})));
C10_DEFINE_OP_SCHEMA(Count,
                     FunctionSchema("early::Count", {{"xs", ListType::ofTensors()}, {"y"}}, {}));
C10_DEFINE_OP_SCHEMA(CountPlus,
                     c10::parseSchema("early::CountPlus(Tensor[] xs, int p, Tensor y) -> ()"));
C10_DEFINE_OP_SCHEMA(Twice, c10::parseSchema("early::Twice(Tensor x, Tensor y, Tensor z) -> ()"));
C10_DEFINE_OP_SCHEMA(Returning,
                     c10::parseSchema("early::Returning(Tensor x, float by=3) -> Tensor"));

}  // namespace ops
namespace {

using c2bridge::test::Bench;

void Store(float value, const Tensor& y) {
  y.Resize(1);
  *y.mutable_data<float>() = value;
}
void Shift(const C10Tensor& x, int p, float q, const C10Tensor& y) {
  Store((*x.data<float>() * q) + static_cast<float>(p), Tensor(y));
}
void CountPlus(ArrayRef<C10Tensor> xs, int p, const C10Tensor& y) {
  Store(static_cast<float>(xs.size() + p), y);
}
void Count(ArrayRef<C10Tensor> xs, const C10Tensor& y) { CountPlus(xs, 0, y); }
void Twice(const C10Tensor& x, const C10Tensor& y, const C10Tensor& z) {
  Shift(x, 0, 1, y);
  Shift(x, 0, 2, z);
}
at::Tensor Returning(const at::Tensor& x, double by) {
  at::Tensor y = at::empty({1}, x.options());
  Shift(x, 0, static_cast<float>(by), y);
  return y;
}

struct Offset {
  using type = int;
  static constexpr const char* name() { return "offset"; }
  static constexpr int default_value() { return 100; }
};
struct Factor {
  using type = float;
  static constexpr const char* name() { return "factor"; }
  static constexpr float default_value() { return 1; }
};

C10_REGISTER_KERNEL(ops::Shift).kernel<decltype(Shift), &Shift>().dispatchKey(c10::CPUTensorId());
C10_REGISTER_KERNEL(ops::Count).dispatchKey(c10::CPUTensorId()).kernel<&Count>();
C10_REGISTER_KERNEL(ops::CountPlus).kernel(&CountPlus).dispatchKey(c10::CPUTensorId());
C10_REGISTER_KERNEL(ops::Twice).kernel(&Twice).dispatchKey(c10::CPUTensorId());
const auto returning = torch::RegisterOperators().op(
    "early::Returning", torch::RegisterOperators::options().kernel<decltype(Returning), &Returning>(
                            c10::TensorTypeId::CPUTensorId));

REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH(ops::Twice, EarlyTwice, 2)
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_PARAMETERS(ops::Shift, EarlyShift, 1,
                                                          ParameterHelper<Offset>,
                                                          ParameterHelper<Factor>)
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_ARRAY_INPUT(ops::Count, EarlyCount, 1)
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_WITH_ARRAY_INPUT_AND_PARAMETERS(ops::CountPlus,
                                                                          EarlyCountPlus, 1,
                                                                          ParameterHelper<Offset>)
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH(ops::Returning(), MarchByHandle)
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU(ops::Returning, MarchByFunction)

TEST(EarlyMacros, AllReachTheWrapper) {
  Bench bench;
  bench.Feed("x", "float[1] 2");
  bench.Run(
      "a b = EarlyTwice(x); c = EarlyShift(x) factor=3.0; d = EarlyCount(x x x); e = "
      "EarlyCountPlus(x) offset=5;"
      "f = MarchByHandle(x); g = MarchByFunction(x) by=4.0; x = EarlyShift(x); y = Concat(a b c d "
      "e f g x) axis=0");
  EXPECT_TENSOR(bench["y"], "float[8] 2 4 106 3 6 6 8 102");
}

// Writes its arguments as text, and how many runs this instance has had.
template <class Context>
class DescribeOp final : public Operator<Context> {
 public:
  USE_OPERATOR_CONTEXT_FUNCTIONS;
  USE_SIMPLE_CTOR_DTOR(DescribeOp)

  bool RunOnDevice() override {
    Tensor text = OutputTensorOrUndefined(0);
    ReinitializeTensor(&text, {}, at::dtype<string>().device(CPU));
    *text.mutable_data<string>() = c2bridge::Format(
        "{}|{}|{}|{}|{}", InputSize(), this->template GetSingleArgument<float>("scale", -1),
        this->template GetRepeatedArgument<int>("axes"),
        this->template GetSingleArgument<string>("mode", "unset"), ++runs_);
    SetOutputTensor(0, text);
    return true;
  }

 private:
  int runs_ = 0;
};

}  // namespace
}  // namespace caffe2

C10_DECLARE_EXPORT_CAFFE2_OP_TO_C10(Describe)
C10_EXPORT_CAFFE2_OP_TO_C10_CPU(
    Describe, "_caffe2::Describe(Tensor[] xs, float scale, int[] axes, str? mode=None) -> Tensor",
    caffe2::DescribeOp<caffe2::CPUContext>)
C10_EXPORT_CAFFE2_OP_TO_C10_CPU_KERNEL_ONLY(DescribeApart, caffe2::DescribeOp<caffe2::CPUContext>)
C10_EXPORT_CAFFE2_OP_TO_C10_SCHEMA_ONLY(DescribeApart, "_caffe2::DescribeApart() -> Tensor[]")
C10_DECLARE_CAFFE2_OPERATOR(DescribeEarly)
C10_REGISTER_CAFFE2_OPERATOR_CPU(
    DescribeEarly, (std::vector<c10::Argument>{{"x"}, {"scale", c10::FloatType::get()}}),
    (std::vector<c10::Argument>{{"y"}}), caffe2::DescribeOp<caffe2::CPUContext>)
C10_EXPORT_C10_OP_TO_CAFFE2_CPU("_caffe2::Describe", ThereAndBack)

namespace c2bridge::test {
namespace {

Tensor Result(std::string_view name, Stack stack) {
  Find(name).callBoxed(&stack);
  return stack.at(0).isList() ? stack[0].toTensorList().get(0) : stack[0].toTensor();
}

TEST(LegacyExport, MakesAClassCallable) {
  const Tensor x = T("float[1] 1");
  const Stack arguments{std::vector{x, x}, 0.5, std::vector<int64_t>{3, 4}};
  const Tensor first = Result("_caffe2::Describe", arguments);
  EXPECT_TENSOR(Result("_caffe2::Describe", arguments), "string[] 2|0.5|[3,4]|unset|2");
  EXPECT_TENSOR(first, "string[] 2|0.5|[3,4]|unset|1");
  EXPECT_TENSOR(Result("_caffe2::DescribeApart", {}), "string[] 0|-1|[]|unset|1");
  EXPECT_TENSOR(Result("_caffe2::DescribeEarly", {x, 2.0}), "string[] 1|2|[]|unset|1");

  const Tensor reused = T("string[] old");
  EXPECT_TRUE(Result("_caffe2::DescribeEarly", {x, 3.0, std::vector{reused}}).is_same(reused));
  EXPECT_TRUE(reused.is_unique());
  EXPECT_EQ(Find("_caffe2::Describe").schema().arguments().back().name(),
            caffe2::detail::PREALLOCATED_OUTPUT_ARGNAME);
}

TEST(LegacyExport, CrossesTheBridgeBothWays) {
  EXPECT_TENSOR(Bench().Run("y = ThereAndBack() scale=1 axes=[2] mode=on")["y"],
                "string[] 0|1|[2]|on|1");
}

}  // namespace
}  // namespace c2bridge::test
