// Reductions long enough to be split among threads and passes, against plain loops.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "c2bridge/core/placement.h"
#include "c2bridge/tests/support/devices.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

// x is [outer, size, inner], and either the middle axis or the other two are reduced.
struct LargeCase {
  int64_t outer, size, inner;
  bool keeps_middle;
};

class LargeReduction : public testing::TestWithParam<LargeCase> {};

TEST_P(LargeReduction, MatchesTheDefinition) {
  const LargeCase& c = GetParam();
  const Tensor x = T(Format("float[{},{},{}] ~3", c.outer, c.size, c.inner));
  const Shape shape = c.keeps_middle ? Shape{c.size} : Shape{c.outer, c.inner};
  const int64_t results = shape.numel();
  std::vector<double> sums(results), squares(results);
  const Tensor mean(shape, c10::kFloat), variance(shape, c10::kFloat), highest(shape, c10::kFloat);
  auto* maxima = highest.write<float>();
  std::fill_n(maxima, results, std::numeric_limits<float>::lowest());
  for (int64_t i = 0; i < x.numel(); ++i) {
    const int64_t result =
        c.keeps_middle ? i / c.inner % c.size : (i / (c.size * c.inner) * c.inner) + (i % c.inner);
    // A slope gives each maximum one place, and keeps means clear of zero.
    const float value = x.write<float>()[i] += std::sqrt(static_cast<float>(i));
    sums[result] += value;
    squares[result] += double{value} * value;
    maxima[result] = std::max(maxima[result], value);
  }
  const double terms = static_cast<double>(x.numel()) / static_cast<double>(results);
  for (int64_t i = 0; i < results; ++i) {
    const double average = sums[i] / terms;
    mean.write<float>()[i] = static_cast<float>(average);
    variance.write<float>()[i] = static_cast<float>((squares[i] / terms) - (average * average));
  }

  const std::string args = c.keeps_middle ? "axes=[0,2] keepdims=0" : "axes=[1] keepdims=0";
  for (const Device device : DevicesPresent()) {
    SCOPED_TRACE(ToString(device));
    Bench bench;
    bench.CreateBlob("x")->SetTensor(x);
    caffe2::NetDef net =
        Net(Format("mean variance = Moments(x) {}; highest = ReduceMax(x) {}", args, args));
    MoveNet(device, net);
    bench.RunNetOnce(net);
    EXPECT_TENSOR(bench["mean"], mean);
    EXPECT_TENSOR(bench["variance"], variance);
    EXPECT_TENSOR(bench["highest"], highest);
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, LargeReduction,
                         testing::Values(LargeCase{1, 200003, 1, false},
                                         LargeCase{301, 299, 1, false},
                                         LargeCase{1, 5001, 21, false},
                                         LargeCase{3, 11, 3001, false},
                                         LargeCase{7, 5, 3001, true}));

}  // namespace
}  // namespace c2bridge::test
