#include "c2bridge/cuda/bags-inl.h"
#include "c2bridge/cuda/launch.cuh"

namespace c2bridge {
namespace {

const auto bags = RegisterBagKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
