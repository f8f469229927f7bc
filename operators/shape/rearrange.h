#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge {

// Copies a strided view of x, which starts at element `offset`, to the contiguous y.
struct StridedCopyPlan {
  ScalarType type;
  Walk<1> walk;
  int64_t offset;
  const void* x;
  void* y;
};

}  // namespace c2bridge
