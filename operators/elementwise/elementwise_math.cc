#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/elementwise/math-inl.h"
#include "c2bridge/operators/elementwise/rarer_activations-inl.h"

namespace c2bridge {
namespace {

const auto math = RegisterMath<CpuBackend>();
const auto rarer_activations = RegisterRarerActivations<CpuBackend>();

}  // namespace
}  // namespace c2bridge
