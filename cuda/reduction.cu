#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/cuda/reduction-inl.h"

namespace c2bridge {
namespace {

const auto reductions = RegisterReductionKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
