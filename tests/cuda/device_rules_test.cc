// The rules for devices, on the test device, where copies and waits can be counted.
#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/tests/c10_bridge/calls.h"
#include "c2bridge/tests/support/nets.h"
#include "c2bridge/tests/support/test_device.h"

namespace c2bridge::test {
namespace {

class DeviceRules : public testing::Test {
 protected:
  caffe2::NetBase& OnDevice(std::string_view text) {
    caffe2::NetDef net = Net(text);
    SetDevice(kTestDevice, *net.mutable_device_option());
    return *bench.CreateNet(net, true);
  }

  static std::string Traffic(caffe2::NetBase& net) {
    const TestDeviceState before = TestDevice();
    const int64_t fallbacks = CpuFallbackCount();
    net.RunOrThrow();
    const TestDeviceState after = TestDevice();
    return Format("{} up, {} down, {} waits, {} new, {} fallbacks", after.uploads - before.uploads,
                  after.downloads - before.downloads, after.waits - before.waits,
                  after.allocations - before.allocations, CpuFallbackCount() - fallbacks);
  }

  Bench bench;
};

TEST_F(DeviceRules, ASteadyNetWaitsOnceAndReusesItsOutputs) {
  bench.Feed("x", "float[2] -1 2", kTestDevice);
  caffe2::NetBase& net = OnDevice("a = Relu(x); b = Add(a x); y = Concat(a b) axis=0");
  EXPECT_EQ(Traffic(net), "0 up, 0 down, 1 waits, 3 new, 0 fallbacks");
  EXPECT_EQ(Traffic(net), "0 up, 0 down, 1 waits, 0 new, 0 fallbacks");
  EXPECT_TENSOR(bench["y"], "float[4] 0 2 -1 4");
}

TEST_F(DeviceRules, AnInputOnAnotherDeviceIsCopiedWhenItChanges) {
  bench.Feed("x", "float[1] 1");
  caffe2::NetBase& net = OnDevice("y = Scale(x) scale=2.0");
  EXPECT_EQ(Traffic(net), "1 up, 0 down, 1 waits, 2 new, 0 fallbacks");
  EXPECT_EQ(Traffic(net), "0 up, 0 down, 1 waits, 0 new, 0 fallbacks");
  *bench["x"].write<float>() = 4;
  EXPECT_EQ(Traffic(net), "1 up, 0 down, 1 waits, 0 new, 0 fallbacks");
  EXPECT_TENSOR(bench["y"], "float[1] 8");
  EXPECT_TRUE(bench["x"].device().is_cpu());
}

TEST_F(DeviceRules, AnOperatorsOwnOptionWins) {
  bench.Feed("x", "float[1] 1");
  OnDevice("a = Relu(x); b = Relu(a) @cpu; c = Relu(a) @test:1").RunOrThrow();
  EXPECT_EQ(Format("{}; {}; {}", bench["a"], bench["b"], bench["c"]),
            "float[1] on test:0; float[1]; float[1] on test:1");
}

TEST_F(DeviceRules, WithoutAKernelOrWithStringsTheCpuTakesOver) {
  bench.Feed("x", "float[1,2] 0 0", kTestDevice).Feed("s", "string[1] a");
  caffe2::NetBase& net = OnDevice("p = Softmax(x); y = Scale(p) scale=4.0; t = Concat(s s) axis=0");
  EXPECT_EQ(Traffic(net), "1 up, 1 down, 2 waits, 2 new, 2 fallbacks");
  EXPECT_TENSOR(bench["y"], "float[1,2] 2 2");
  EXPECT_TENSOR(bench["t"], "string[2] a a");
}

TEST_F(DeviceRules, ShapeArithmeticStaysOnTheHost) {
  bench.Feed("x", "float[2,3] 1 2 3 4 5 6", kTestDevice);
  caffe2::NetBase& net = OnDevice(
      "s = Shape(x); a = Slice(s) starts=[1] ends=[2]; b = Div(s s); b = Slice(b) starts=[0] "
      "ends=[1];"
      "two = Add(b b); r = Concat(a two) axis=0; y = Reshape(x r)");
  EXPECT_EQ(Traffic(net), "0 up, 0 down, 1 waits, 1 new, 0 fallbacks");
  EXPECT_TENSOR(bench["y"], "float[3,2] 1 2 3 4 5 6");
}

TEST_F(DeviceRules, CopyOperatorsCopyOnce) {
  bench.Feed("x", "float[1] 1");
  EXPECT_EQ(Traffic(OnDevice("g = CopyCPUToGPU(x); h = CopyGPUToCPU(g); e = EnsureCPUOutput(h)")),
            "1 up, 1 down, 2 waits, 1 new, 0 fallbacks");
  EXPECT_EQ(Format("{}; {}; {}", bench["g"], bench["h"], bench["e"]),
            "float[1] on test:0; float[1]; float[1]");
}

TEST_F(DeviceRules, ALostDeviceIsAnErrorThatNamesTheOperator) {
  bench.Feed("x", "float[1] 1", kTestDevice);
  caffe2::NetBase& net = OnDevice("y = Relu(x)");
  TestDevice().is_lost = true;
  EXPECT_ERROR(net.Run(), "operator 0 (Relu): test:0 is lost");
  TestDevice().is_lost = false;
}

TEST_F(DeviceRules, ANetForAnAbsentGpuRunsOnTheCpuWithOneNotice) {
  bench.Feed("x", "float[1] 1");
  testing::internal::CaptureStderr();
  bench.Run("a = Relu(x) @test:7; y = Relu(a) @test:8");
  const std::string notices = testing::internal::GetCapturedStderr();
  EXPECT_EQ(
      notices,
      "c2bridge: using the CPU for work placed on test: this machine has 2 usable test devices\n");
  EXPECT_EQ(ToString(bench["y"]), "float[1]");
}

C2B_REGISTER_OPERATOR_CREATOR(kTestDevice.type(), ByDevice,
                              caffe2::createC10OperatorWrapper<TestContext>("t::by_device"))
REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("t::by_device", ByDevice)

TEST_F(DeviceRules, TheNodesDeviceChoosesTheKernel) {
  const auto registrar = RegisterOperators().op(
      "t::by_device",
      With().kernel(c10::kCPU, [] { return T("int32[] 1"); }).kernel(kTestDevice.type(), [] {
        return T("int32[] 2");
      }));
  OnDevice("there = ByDevice(); here = ByDevice() @cpu").RunOrThrow();
  EXPECT_TENSOR(bench["here"], "int32[] 1");
  EXPECT_TENSOR(bench["there"], "int32[] 2");
}

TEST_F(DeviceRules, ACopiedInputIsRenewedAfterALaterNodeWritesIt) {
  const RegisterOperators registrar("t::by_device", [](const Tensor& x) { return x; });
  bench.Feed("x", "float[1] 1");
  caffe2::NetBase& net = OnDevice("y = ByDevice(x); y = Scale(y) scale=2.0");
  for (int run = 0; run < 3; ++run) net.RunOrThrow();
  EXPECT_TENSOR(bench["y"], "float[1] 2");
}

TEST_F(DeviceRules, AUsersCpuOperatorHidesTheBuiltInOnEveryDevice) {
  caffe2::RegisterBuiltinCreator(kTestDevice.type(), "Hidden",
                                 caffe2::createC10OperatorWrapper<TestContext>("c2bridge::Relu"));
  caffe2::RegisterOperatorCreator(
      c10::kCPU, "Hidden", caffe2::createC10OperatorWrapper<caffe2::CPUContext>("c2bridge::Copy"));
  bench.Feed("x", "float[1] -1");
  OnDevice("y = Hidden(x)").RunOrThrow();
  EXPECT_TENSOR(bench["y"], "float[1] -1");
}

class AddOneInPlace final : public caffe2::Operator<TestContext> {
 public:
  using Operator::Operator;
  bool RunOnDevice() override {
    TestContext::Enqueue([value = Output(0)->mutable_data<float>()] { ++*value; });
    return true;
  }
};
C2B_REGISTER_OPERATOR(kTestDevice.type(), AddOneInPlace, AddOneInPlace)

TEST_F(DeviceRules, ALegacyOperatorInPlaceGetsItsInputsValues) {
  bench.Feed("x", "float[1] 1");
  OnDevice("x = AddOneInPlace(x)").RunOrThrow();
  EXPECT_TENSOR(bench["x"], "float[1] 2");
  EXPECT_ERROR(bench.Create("x = AddOneInPlace(x)"), "registered, but not for cpu");
}

}  // namespace
}  // namespace c2bridge::test
