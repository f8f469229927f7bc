#include "c2bridge/cuda/image-inl.h"
#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/cuda/movement-inl.h"

namespace c2bridge {
namespace {

const auto movement = RegisterMovementKernels<GpuBackend>();
const auto images = RegisterImageKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
