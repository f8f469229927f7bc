#include "c2bridge/cuda/checks-inl.h"
#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/operators/elementwise/comparisons-inl.h"
#include "c2bridge/operators/elementwise/where-inl.h"

namespace c2bridge {
namespace {

const auto comparisons = RegisterComparisons<GpuBackend>();
const auto where = RegisterWhere<GpuBackend>();
const auto checks = RegisterCheckKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
