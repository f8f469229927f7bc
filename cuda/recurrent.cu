#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/cuda/recurrent-inl.h"

namespace c2bridge {
namespace {

const auto recurrent = RegisterRecurrentKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
