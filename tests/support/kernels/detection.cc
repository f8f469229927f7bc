#include "c2bridge/cuda/detection-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto detection = RegisterDetectionKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
