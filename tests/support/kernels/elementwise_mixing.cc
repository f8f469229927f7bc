#include "c2bridge/operators/elementwise/folds-inl.h"
#include "c2bridge/operators/elementwise/halves-inl.h"
#include "c2bridge/operators/elementwise/transforms-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto folds = RegisterFolds<TestBackend>();
const auto transforms = RegisterTransforms<TestBackend>();
const auto halves = RegisterHalves<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
