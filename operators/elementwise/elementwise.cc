#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/elementwise/activations-inl.h"
#include "c2bridge/operators/elementwise/arithmetic-inl.h"
#include "c2bridge/operators/elementwise/cast-inl.h"
#include "c2bridge/operators/elementwise/dropout-inl.h"

namespace c2bridge {
namespace {

const auto activations = RegisterActivations<CpuBackend>();
const auto arithmetic = RegisterArithmetic<CpuBackend>();
const auto cast = RegisterCast<CpuBackend>();
const auto dropout = RegisterDropout<CpuBackend>();

}  // namespace
}  // namespace c2bridge
