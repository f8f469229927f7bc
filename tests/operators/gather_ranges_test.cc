#include "c2bridge/core/operator_base.h"
#include "c2bridge/tests/support/nets.h"

namespace c2bridge::test {
namespace {

// By default, a hundredth of at least 10,000 ranges may have the wrong length.
TEST(RangeGathers, CountMismatchesOverAllRuns) {
  Bench bench;
  bench.Feed("data", "float[2] 1 2").Feed("ranges", "int32[1,1,2] 0 1");
  const auto op = CreateOperator(Op("y = GatherRangesToDense(data ranges) lengths=[2]"), &bench);
  for (int run = 0; run < 100; ++run) op->Run();
  EXPECT_ERROR(op->Run(), "101 of the 101 ranges");
}

}  // namespace
}  // namespace c2bridge::test
