#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/elementwise/comparisons-inl.h"
#include "c2bridge/operators/elementwise/where-inl.h"

namespace c2bridge {
namespace {

const auto comparisons = RegisterComparisons<CpuBackend>();
const auto where = RegisterWhere<CpuBackend>();

}  // namespace
}  // namespace c2bridge
