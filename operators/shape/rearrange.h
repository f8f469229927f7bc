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

// These serve Int8 tensors too.
StridedCopyPlan PlanTranspose(const Tensor& x, IntArrayRef axes, Outputs out);
StridedCopyPlan PlanSlice(const Tensor& x, const Tensor* starts_input, const Tensor* ends_input,
                          IntArrayRef starts_argument, IntArrayRef ends_argument, Outputs out);
void StridedCopyCpu(const StridedCopyPlan& p, CPUContext& context);

}  // namespace c2bridge
