#include "c2bridge/c10_bridge/analysis.h"
#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

using caffe2::OperatorDef;

REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("t::composite", Composite)

// `parts` uses {0} for the node's input and {1} for its output.
RegisterOperators Decomposed(const char* parts) {
  const auto decomposition = [parts](const OperatorDef& def) {
    const caffe2::NetDef net = Net(Format(parts, def.input(0), def.output(0)));
    return std::vector<OperatorDef>(net.op().begin(), net.op().end());
  };
  return RegisterOperators().op("t::composite(Tensor x) -> Tensor y",
                                With().traits({.decomposition = decomposition}));
}

std::string Inferred(std::string_view op, std::string_view inputs) {
  const auto outputs = InferOutputs(Op(op), Tensors(inputs));
  return outputs ? Join(*outputs) : "unknown";
}

c10::Cost CostOf(std::string_view op, std::string_view inputs) {
  return InferCost(Op(op), Tensors(inputs)).value_or(c10::Cost{});
}

TEST(Traits, AreFoundByTypeNameAndHandleAndCanBeListed) {
  const std::vector<int> weights{1, 2};
  EXPECT_EQ(FindTraits("Conv").value_or(c10::OperatorTraits{}).weights, weights);
  EXPECT_EQ(FindTraits("c2bridge::Conv").value_or(c10::OperatorTraits{}).weights, weights);
  EXPECT_EQ(Find("c2bridge::Conv").traits().weights, weights);
  EXPECT_FALSE(FindTraits("Nonesuch"));
  EXPECT_EQ(std::ranges::count(NamesWithTraits(), "Conv"), 1);
}

TEST(Traits, APlanGivesShapesAndCosts) {
  EXPECT_EQ(Inferred("y = Conv(x w) kernel=3 stride=2", "float[8,3,9,9]; float[5,3,3,3]"),
            "float[8,5,4,4]");
  EXPECT_EQ(Inferred("y = Reshape(x s)", "float[6]; int64[2] 3 -1"), "float[3,2]");
  EXPECT_EQ(Inferred("y = Reshape(x s)", "float[6]; int64[2]"), "unknown");
  EXPECT_ERROR(Inferred("y = Add(a b)", "float[2]; float[3]"), "do not broadcast");
  EXPECT_TENSOR(
      InferOutputs(Op("s = Shape(x)"), Tensors("float[4,5]")).value_or(Tensors("bool[0]"))[0],
      "int64[2] 4 5");

  const c10::Cost cost = CostOf("y = FC(x w b)", "float[2,3]; float[5,3]; float[5]");
  EXPECT_EQ(cost.flops, 2 * 2 * 3 * 5);
  EXPECT_EQ(cost.params_bytes, 4 * (15 + 5));
  EXPECT_EQ(cost.bytes_read, 4 * (6 + 15 + 5));
  EXPECT_EQ(cost.bytes_written, 4 * 10);
}

TEST(Traits, AnOrdinaryKernelHasOnlyWhatItIsGiven) {
  const RegisterOperators kernel("t::composite", [](const Tensor& x) { return x.Clone(); });
  EXPECT_EQ(Inferred("y = Composite(x)", "float[2]"), "unknown");
  const auto traits = RegisterOperators().op(
      "t::composite",
      With().traits({.inference = [](const OperatorDef& /*def*/,
                                     ArrayRef<Tensor> inputs) { return inputs.vec(); },
                     .cost = [](const OperatorDef& /*def*/,
                                ArrayRef<Tensor> /*inputs*/) { return c10::Cost{.flops = 9}; }}));
  EXPECT_EQ(Inferred("y = Composite(x)", "float[2]"), "float[2]");
  EXPECT_EQ(CostOf("y = Composite(x)", "float[2]").flops, 9);
}

TEST(Traits, ADecompositionAloneRunsOnEveryDeviceAndInfersShapes) {
  const RegisterOperators registrar =
      Decomposed("t = Relu({0}); u = Mul(t {0}); {1} = Concat(u t) axis=0");
  for (const Device device : DevicesPresent()) {
    Bench bench;
    const int64_t fallbacks = CpuFallbackCount();
    bench.Feed("x", "float[2] -1 3")
        .Feed("t", "bool[] 1")
        .Run(Format("x = Composite(x) @{}", device));
    EXPECT_TENSOR(bench["x"], "float[4] 0 9 0 3");
    EXPECT_TENSOR(bench["t"], "bool[] 1");
    EXPECT_EQ(bench["x"].device(), device);
    EXPECT_EQ(CpuFallbackCount(), fallbacks);
  }
  EXPECT_EQ(Inferred("y = Composite(x)", "float[2]"), "float[4]");
  EXPECT_EQ(CostOf("y = Composite(x)", "float[2]").flops, 2 + 2 + 4);
  EXPECT_ERROR(Bench().Feed("x", "bool[0]").Run("y = Composite(x)"),
               "(Composite): in its part Relu: bool");
}

TEST(Traits, AFaultyDecompositionIsAnError) {
  for (const auto& [parts, error] : {std::pair{"{1} = Composite({0})", "never ends"},
                                     {"t = Relu({0})", "does not write \"y\""}}) {
    const RegisterOperators registrar = Decomposed(parts);
    const std::string_view fragment = error;
    EXPECT_ERROR(Bench().Feed("x", "float[0]").Create("y = Composite(x)"), fragment);
  }
}

}  // namespace
}  // namespace c2bridge::test
