#pragma once

#include <cstdint>

#include "c2bridge/core/scalar_type.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge::cpu {

// Copies the view of `x` that starts at element `offset` to the contiguous `y`, on all threads.
void StridedCopy(ScalarType type, const Walk<1>& walk, const void* x, int64_t offset, void* y);

}  // namespace c2bridge::cpu
