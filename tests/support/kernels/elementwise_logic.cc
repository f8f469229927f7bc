#include "c2bridge/cuda/checks-inl.h"
#include "c2bridge/operators/elementwise/comparisons-inl.h"
#include "c2bridge/operators/elementwise/where-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto comparisons = RegisterComparisons<TestBackend>();
const auto where = RegisterWhere<TestBackend>();
const auto checks = RegisterCheckKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
