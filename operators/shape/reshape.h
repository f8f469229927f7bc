#pragma once

#include <optional>

#include "c2bridge/operators/common/copy.h"

namespace c2bridge {

// These serve Int8 tensors too.
CopyPlan PlanReshape(const Tensor& x, const Tensor* new_shape, std::optional<IntArrayRef> shape,
                     Outputs out);
CopyPlan PlanFlatten(const Tensor& x, int64_t axis, Outputs out);

}  // namespace c2bridge
