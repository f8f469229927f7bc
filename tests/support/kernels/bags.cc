#include "c2bridge/cuda/bags-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto bags = RegisterBagKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
