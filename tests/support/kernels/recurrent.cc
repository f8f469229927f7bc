#include "c2bridge/cuda/recurrent-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto recurrent = RegisterRecurrentKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
