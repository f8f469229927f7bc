#include "c2bridge/predictor/predictor.h"

#include <thread>

#include "c2bridge/core/operator.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

constexpr std::string_view kWeights =
    "w = GivenTensorFill() shape=[1,2] values=[2.0,3.0]; b = GivenTensorFill() shape=[1] "
    "values=[1.0]";

caffe2::NetDef Declaring(std::string_view inputs, std::string_view text) {
  caffe2::NetDef net = Net(text);
  for (const std::string& name : Split(inputs, ' ')) net.add_external_input(name);
  return net;
}

TEST(Predictor, TakesInputsByPositionOrName) {
  const Predictor predictor(Net(kWeights), Net("y = FC(x w b)"));
  EXPECT_TENSOR(predictor.Run(Tensors("float[1,2] 1 1")).at(0), "float[1,1] 6");
  EXPECT_TENSOR(predictor.Run({"b", "x"}, Tensors("float[1] 10; float[1,2] 1 1")).at(0),
                "float[1,1] 15");
  EXPECT_TENSOR(predictor.Run({"x"}, Tensors("float[2,2] 1 1 0 0")).at(0), "float[2,1] 6 1");
}

TEST(Predictor, APositionalInputNeverLandsOnAWeight) {
  struct Case {
    std::string_view more_fills, declared, net, inputs;
  };
  constexpr std::string_view kZeroX = "x = ConstantFill() shape=[1]";
  constexpr std::string_view kRealX = "x = GivenTensorFill() shape=[1] values=[4.0]";
  for (const Case& each : std::initializer_list<Case>{
           {"", "w b x", "y = FC(x w b)", "x"},
           {"", "unread q q w", "s = Add(p q); y = FC(s w b)", "q, p"},
           {kZeroX, "w b x", "y = FC(x w b)", "x"},
           {kRealX, "w b x", "v = Transpose(w); y = FCTransposed(x v b)", "x"},
           {kZeroX, "w b x", "y = Add(b x)", "x"},
           {kRealX, "x b", "y = Sub(x b)", "x"},
           {kRealX, "b x", "y = Sub(x b)", ""},
           {kZeroX, "b x", "y = Sub(b x)", ""},
           {kRealX, "", "e = FC(x w b); y = Add(data e)", "data"},
           {"ids = ConstantFill() shape=[1] value=1", "w ids", "y = Gather(w ids)", ""},
           {"ids = ConstantFill() shape=[1] value=0", "w ids", "y = Gather(w ids)", "ids"},
           {kZeroX, "", "p = FC(x w b); q = FC(z w b); y = Add(p q)", "x, z"},
           {"zero = ConstantFill() shape=[1]", "zero x", "y = Add(zero x)", "x"},
           {"ids = ConstantFill() shape=[1] value=0", "w ids n", "y = SparseLengthsSum(w ids n)",
            "ids, n"},
       }) {
    const Predictor predictor(Net(Format("{};{}", kWeights, each.more_fills)),
                              Declaring(each.declared, each.net));
    EXPECT_EQ(Join(predictor.input_names()), each.inputs) << each.net;
  }
}

TEST(Predictor, RefusesWrongFeeds) {
  const Predictor predictor(Net(kWeights), Net("s = Add(p q); y = FC(s w b)"));
  EXPECT_ERROR(predictor.Run({}), R"(2 unfed inputs: "p", "q")");
  EXPECT_ERROR(predictor.Run({"q"}, Tensors("float[0]")), R"(1 unfed input: "p")");
  EXPECT_ERROR(predictor.Run(Tensors("float[0]; float[0]; float[0]")),
               "takes 2 inputs by position");
  EXPECT_ERROR(predictor.Run({"p", "Q"}, Tensors("float[0]; float[0]")),
               R"(does not read "Q"; its inputs are "p", "q")");
  EXPECT_ERROR(predictor.Run({"p", "p"}, Tensors("float[0]; float[0]")), "given twice");
  EXPECT_ERROR(predictor.Run(Tensors("float[1,3] ~0; float[1,3] ~0")), "operator 1 (FC)");
  EXPECT_TENSOR(predictor.Run(Tensors("float[1,2] 1 0; float[1,2] 0 1")).at(0), "float[1,1] 6");
}

TEST(Predictor, RefusesWrongNets) {
  EXPECT_ERROR(Predictor(Net("y = FC(x w b)"), Net(kWeights)), "swapped");
  EXPECT_ERROR(Predictor(Net("w = Foo()"), Net("y = Bar(x)")),
               R"(2 unknown operators: "Bar", "Foo")");
  EXPECT_ERROR(Predictor(Net("w = ConstantFill() shape=[-1]"), Net("y = Relu(x)")),
               "operator 0 (ConstantFill)");
  EXPECT_ERROR(Predictor(Net(""), Net("y = Relu(x)"), {.outputs = {"z"}}).Run(Tensors("float[0]")),
               "never writes its output \"z\"");
}

TEST(Predictor, ReturnsDeclaredAskedOrUnreadBlobs) {
  caffe2::NetDef net = Net("h = Relu(x); p = Tanh(h); q = Sigmoid(h); q = Relu(q)");
  EXPECT_EQ(Join(Predictor(Net(""), net).output_names()), "p, q");
  net.add_external_output("h");
  EXPECT_EQ(Join(Predictor(Net(""), net).output_names()), "h");
  EXPECT_EQ(Join(Predictor(Net(""), net, {.outputs = {"q"}}).output_names()), "q");
}

TEST(Predictor, InputsAndResultsBelongToTheCaller) {
  const Predictor predictor(Net(kWeights), Net("x = Relu(x); y = Copy(x)"),
                            {.outputs = {"x", "y", "y", "b"}});
  const Tensor input = T("float[2] -1 2");
  const std::vector<Tensor> first = predictor.Run({input});
  *first[3].write<float>() = 100;
  const std::vector<Tensor> second = predictor.Run(Tensors("float[2] 7 7"));
  EXPECT_TENSOR(input, "float[2] -1 2");
  for (int i = 0; i < 3; ++i) EXPECT_TENSOR(first[i], "float[2] 0 2");
  EXPECT_TRUE(input.is_unique() && first[1].is_unique() && first[2].is_unique());
  EXPECT_TENSOR(second[3], "float[1] 1");
}

class ShareOp final : public caffe2::Operator<caffe2::CPUContext> {
 public:
  using Operator::Operator;
  bool RunOnDevice() override {
    Output(0)->ResizeLike(Input(0));
    Output(0)->ShareData(Input(0));
    return true;
  }
};
REGISTER_CPU_OPERATOR(Share, ShareOp)

TEST(Predictor, ALegacyAliasDoesNotExposeTheCallersInput) {
  const Tensor input = T("float[1] -1");
  EXPECT_TENSOR(Predictor(Net(""), Net("y = Share(x); y = Relu(y)")).Run({input}).at(0),
                "float[1] 0");
  EXPECT_TENSOR(input, "float[1] -1");
}

TEST(Predictor, ThreadsShareWeightsAndTakeTurnsOnState) {
  const caffe2::NetDef init =
      Net("w = ConstantFill() shape=[8,8,1,1] value=1.0; total = ConstantFill() shape=[1]");
  const Predictor plain(init, Net("y = Conv(x w) kernel=1"));
  const Predictor stateful(init, Net("total = Add(total x)"));
  std::vector<std::jthread> threads;
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      for (int call = 0; call < 50; ++call) {
        const Tensor y = plain.Run(Tensors(Format("float[1,8,1,1] {0} {0} 0 0 0 0 0 0", id))).at(0);
        EXPECT_EQ(y.read<float>()[7], 2 * id);
        stateful.Run(Tensors("float[1] 1"));
      }
    });
  }
  threads.clear();
  EXPECT_TENSOR(stateful.Run(Tensors("float[1] 0")).at(0), "float[1] 200");
}

TEST(Predictor, MovesBothNetsToTheDeviceThatIsAskedFor) {
  for (const Device device : DevicesPresent()) {
    const Predictor predictor(Net(kWeights), Net("y = Mul(x w) @hip:9"), {.device = device});
    const Tensor y = predictor.Run(Tensors("float[] 2")).at(0);
    EXPECT_TENSOR(y, "float[1,2] 4 6");
    EXPECT_EQ(y.device(), device);
  }
  EXPECT_ERROR(Predictor(Net(""), Net("y = Relu(x)"), {.device = Device("cuda:99")}),
               "cannot use cuda:99");
}

}  // namespace
}  // namespace c2bridge::test
