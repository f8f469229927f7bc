#include "c2bridge/cuda/reduction-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto reductions = RegisterReductionKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
