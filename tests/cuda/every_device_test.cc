// What must hold on the test device and on real GPUs alike.
#include <thread>

#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

class EveryDevice : public testing::TestWithParam<DeviceType> {
 protected:
  void SetUp() override {
    if (const auto reason = WhyUnavailable(GetParam())) GTEST_SKIP() << *reason;
  }
  static Device device() { return GetParam(); }
};

TEST_P(EveryDevice, ABadIndexIsRaisedAtTheEndAndNamesItsOperator) {
  Bench bench;
  bench.Feed("x", "float[2] 1 2", device())
      .Feed("good", "int32[1] 1")
      .Feed("i", "int64[1] 1000000000000");
  caffe2::NetBase& net = bench.Create(
      Format("a = Gather(x good) @{0}; b = Gather(x i) @{0}; y = Add(a b) @{0}", device()));
  EXPECT_ERROR(net.Run(),
               "operator 1 (Gather): index 1000000000000 is out of range for a size of 2");
  bench.Feed("i", "int64[1] 0");
  net.Run();
  EXPECT_TENSOR(bench["y"], "float[1] 3");
}

TEST_P(EveryDevice, ABadIndexIsRaisedBeforeTheHostReadsItsResult) {
  Bench bench;
  bench.Feed("x", "float[2] 1 2", device()).Feed("i", "int32[1] 5");
  EXPECT_ERROR(bench.Run(Format("a = Gather(x i) @{}; y = Relu(a)", device())),
               "operator 0 (Gather): index 5");
  EXPECT_TRUE(bench.GetBlob("y")->empty());
}

TEST_P(EveryDevice, AFlagDoesNotOutliveAFailedRun) {
  Bench bench;
  bench.Feed("x", "float[2] 1 2", device()).Feed("i", "int32[1] 5");
  EXPECT_ERROR(bench.Run(Format("a = Gather(x i) @{0}; b = Relu(i) @{0}", device())), "(Relu)");
  EXPECT_TENSOR(bench.Run(Format("y = Relu(x) @{}", device()))["y"], "float[2] 1 2");
}

TEST_P(EveryDevice, ExhaustedMemoryNamesTheOperatorAndTheSizeAndDoesNoHarm) {
  Bench bench;
  bench.Feed("x", "float[1] 1", device());
  EXPECT_ERROR(
      bench.Run(Format("y = ConstantFill() shape=[1000000,1000000] @{}", device())),
      Format("(ConstantFill): out of memory on {}: cannot allocate 4000000000000 bytes", device()));
  EXPECT_TENSOR(bench.Run(Format("y = Add(x x) @{}", device()))["y"], "float[1] 2");
}

TEST_P(EveryDevice, ManyBagsAreSummed) {
  Bench bench;
  bench.Feed("table", "float[2,1] 5 7");
  bench.Run(Format(
      "n = ConstantFill() shape=[5000] value=2 dtype=2; i = ConstantFill() shape=[10000] value=1;"
      "y = SparseLengthsSum(table i n) @{}; wanted = ConstantFill() shape=[5000,1] value=14.0",
      device()));
  EXPECT_TENSOR(bench["y"], bench["wanted"]);
}

TEST_P(EveryDevice, ShortLivedThreadsSeeEachOthersWork) {
  Bench bench;
  bench.Feed("x", "float[1] 0", device()).Feed("one", "float[1] 1");
  caffe2::NetBase& net = bench.Create(Format("x = Add(x one) @{}", device()));
  for (int run = 0; run < 100; ++run) std::thread([&] { net.Run(); }).join();
  EXPECT_TENSOR(bench["x"], "float[1] 100");
}

INSTANTIATE_TEST_SUITE_P(On, EveryDevice,
                         testing::Values(kTestDevice.type(), c10::kCUDA, c10::kHIP),
                         [](const auto& test) { return ToString(test.param); });

}  // namespace
}  // namespace c2bridge::test
