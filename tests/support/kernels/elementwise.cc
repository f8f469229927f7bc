#include "c2bridge/operators/elementwise/activations-inl.h"
#include "c2bridge/operators/elementwise/arithmetic-inl.h"
#include "c2bridge/operators/elementwise/cast-inl.h"
#include "c2bridge/operators/elementwise/dropout-inl.h"
#include "c2bridge/operators/fill/fills-inl.h"
#include "c2bridge/tests/support/test_backend.h"

namespace c2bridge::test {
namespace {

const auto activations = RegisterActivations<TestBackend>();
const auto arithmetic = RegisterArithmetic<TestBackend>();
const auto cast = RegisterCast<TestBackend>();
const auto dropout = RegisterDropout<TestBackend>();
const auto fills = RegisterFillKernels<TestBackend>();

}  // namespace
}  // namespace c2bridge::test
