#include "c2bridge/operators/elementwise/math-inl.h"
#include "c2bridge/operators/elementwise/rarer_activations-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto math = RegisterMath<TestBackend>();
const auto rarer_activations = RegisterRarerActivations<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
