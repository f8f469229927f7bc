#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/operators/elementwise/activations-inl.h"
#include "c2bridge/operators/elementwise/arithmetic-inl.h"
#include "c2bridge/operators/elementwise/cast-inl.h"
#include "c2bridge/operators/elementwise/dropout-inl.h"
#include "c2bridge/operators/fill/fills-inl.h"

namespace c2bridge {
namespace {

const auto activations = RegisterActivations<GpuBackend>();
const auto arithmetic = RegisterArithmetic<GpuBackend>();
const auto cast = RegisterCast<GpuBackend>();
const auto dropout = RegisterDropout<GpuBackend>();
const auto fills = RegisterFillKernels<GpuBackend>();

}  // namespace
}  // namespace c2bridge
