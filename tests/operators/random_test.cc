#include <algorithm>
#include <cmath>
#include <numeric>

#include "c2bridge/core/parallel.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

struct Distribution {
  const char* name;
  const char* op;
  double low, high, mean, variance;
};

class RandomTest : public testing::TestWithParam<Distribution> {
 protected:
  // The values of `runs` runs of one node, in a row.
  static std::vector<float> Sample(Device device, std::optional<uint32_t> seed, int runs = 1) {
    caffe2::NetDef net =
        Net(Format("ones = ConstantFill() shape=[200,500] value=1.0; {}", GetParam().op));
    MoveNet(device, net);
    if (seed) net.mutable_device_option()->set_random_seed(*seed);
    Bench bench;
    caffe2::NetBase* created = bench.CreateNet(net);
    std::vector<float> values;
    for (int run = 0; run < runs; ++run) {
      created->RunOrThrow();
      const Tensor y = bench["y"].OnHost();
      values.insert(values.end(), y.read<float>(), y.read<float>() + y.numel());
    }
    return values;
  }
};

TEST_P(RandomTest, HasItsRangeMeanAndVariance) {
  const Distribution& wanted = GetParam();
  for (const Device device : DevicesPresent()) {
    const std::vector<float> values = Sample(device, 7);
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double variance = 0;
    for (const float value : values) variance += (value - mean) * (value - mean) / count;
    EXPECT_GE(std::ranges::min(values), static_cast<float>(wanted.low));
    EXPECT_LE(std::ranges::max(values), static_cast<float>(wanted.high));
    EXPECT_NEAR(mean, wanted.mean, 5 * std::sqrt(wanted.variance / count));
    EXPECT_NEAR(variance, wanted.variance, 0.03 * wanted.variance);
  }
}

TEST_P(RandomTest, FollowsItsSeed) {
  for (const Device device : DevicesPresent()) {
    EXPECT_EQ(Sample(device, 1, 2), Sample(device, 1, 2));
    EXPECT_NE(Sample(device, 1), Sample(device, 2));
    EXPECT_NE(Sample(device, std::nullopt), Sample(device, std::nullopt));
    const std::vector<float> two_runs = Sample(device, 1, 2);
    const auto middle = two_runs.begin() + (std::ssize(two_runs) / 2);
    EXPECT_FALSE(std::equal(two_runs.begin(), middle, middle));
  }
}

TEST_P(RandomTest, DoesNotDependOnThreads) {
  const int threads = NumThreads();
  const std::vector<float> with_all = Sample(c10::kCPU, 3);
  SetNumThreads(1);
  EXPECT_EQ(Sample(c10::kCPU, 3), with_all);
  SetNumThreads(threads);
}

constexpr double kAny = INFINITY;
INSTANTIATE_TEST_SUITE_P(
    Operators, RandomTest,
    testing::Values(
        Distribution{"Uniform", "y = UniformFill(ones) min=-1.0 max=5.0", -1, 5, 2, 36.0 / 12},
        Distribution{"Half",
                     "h = Float16UniformFill() shape=[9999,10] min=-1.0 max=5.0; y = Cast(h)", -1,
                     5, 2, 36.0 / 12},
        Distribution{"Integers", "i = UniformIntFill(ones) min=-1 max=3; y = Cast(i)", -1, 3, 1, 2},
        Distribution{"AllIntegers",
                     "i = UniformIntFill(ones) min=-2147483648 max=2147483647; y = Cast(i)",
                     -0x1p31, 0x1p31, 0, 0x1p64 / 12},
        Distribution{"Unique", "i = UniqueUniformFill() shape=[20000] min=0 max=60000; y = Cast(i)",
                     0, 6e4, 3e4, 3e8},
        Distribution{
            "Weighted",
            "w = ConstantFill() shape=[50000,4] value=2.0; i = WeightedSample(w); y = Cast(i)", 0,
            3, 1.5, 1.25},
        Distribution{"Cumulative",
                     "c = GivenTensorFill() shape=[3] values=[1.0,1.0,4.0]; i = "
                     "WeightedMultiSampling(c ones); y = Cast(i)",
                     0, 2, 1.5, 0.75},
        Distribution{"Gaussian", "y = GaussianFill(ones) mean=3.0 std=2.0", -kAny, kAny, 3, 4},
        Distribution{"Xavier", "y = XavierFill(ones)", -0.07746, 0.07746, 0, 1.0 / 500},
        Distribution{"Msra", "y = MSRAFill(ones)", -kAny, kAny, 0, 2.0 / 200},
        Distribution{"Dropout", "y mask = Dropout(ones) ratio=0.2 is_test=0", 0, 1.25, 1, 0.25}),
    [](const auto& test) { return test.param.name; });

TEST(UniqueDraws, NeverRepeat) {
  Bench bench;
  bench.Run("y = UniqueUniformFill() shape=[6] min=-2 max=3");
  std::sort(bench["y"].write<int32_t>(), bench["y"].write<int32_t>() + 6);
  EXPECT_TENSOR(bench["y"], "int32[6] -2 -1 0 1 2 3");
}

TEST(DropoutMask, MarksWhatIsKept) {
  Bench bench;
  bench.Run(
      "x = ConstantFill() shape=[64] value=1.0; y mask = Dropout(x) is_test=0;"
      "kept = Cast(mask); twice = Scale(kept) scale=2.0");
  EXPECT_TENSOR(bench["y"], bench["twice"]);
}

}  // namespace
}  // namespace c2bridge::test
