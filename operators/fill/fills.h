// The plans of the fills that compute their values.
#pragma once

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

struct ConstantFillPlan {
  ScalarType type;
  int64_t count;
  const void* value;      // One element.
  bool value_is_on_host;  // Or else on the node's device.
  void* y;
};

// y = offset + scale * r, where r is uniform in [0, 1) or standard normal.
struct RandomFillPlan {
  bool is_normal;
  float offset, scale;
  int64_t count;
  float* y;
};

}  // namespace c2bridge
