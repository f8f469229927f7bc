#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/elementwise/folds-inl.h"
#include "c2bridge/operators/elementwise/halves-inl.h"
#include "c2bridge/operators/elementwise/transforms-inl.h"

namespace c2bridge {
namespace {

const auto folds = RegisterFolds<CpuBackend>();
const auto transforms = RegisterTransforms<CpuBackend>();
const auto halves = RegisterHalves<CpuBackend>();

}  // namespace
}  // namespace c2bridge
