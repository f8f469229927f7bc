#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/operators/elementwise/folds-inl.h"
#include "c2bridge/operators/elementwise/halves-inl.h"
#include "c2bridge/operators/elementwise/transforms-inl.h"

namespace c2bridge {
namespace {

const auto folds = RegisterFolds<GpuBackend>();
const auto transforms = RegisterTransforms<GpuBackend>();
const auto halves = RegisterHalves<GpuBackend>();

}  // namespace
}  // namespace c2bridge
