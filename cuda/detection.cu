#include "c2bridge/cuda/detection-inl.h"
#include "c2bridge/cuda/launch.cuh"

namespace c2bridge {
namespace {

const auto detection = RegisterDetectionKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
