#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/operators/elementwise/math-inl.h"
#include "c2bridge/operators/elementwise/rarer_activations-inl.h"

namespace c2bridge {
namespace {

const auto math = RegisterMath<GpuBackend>();
const auto rarer_activations = RegisterRarerActivations<GpuBackend>();

}  // namespace
}  // namespace c2bridge
