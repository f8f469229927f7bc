#include "c2bridge/cuda/image-inl.h"
#include "c2bridge/cuda/movement-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto movement = RegisterMovementKernels<TestBackend>();
const auto images = RegisterImageKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
