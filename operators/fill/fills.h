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

// Zeros, with the value at every multiple of `step`.
struct DiagonalFillPlan {
  ConstantFillPlan fill;
  int64_t step;
};

// y[i] = start + i * step. Integer types use the first pair, and floating ones the second.
struct RangePlan {
  ScalarType type;
  int64_t count;
  int64_t whole_start, whole_step;
  double start, step;
  void* y;
};
using RangeTypes = TypeList<float, double, int32_t, int64_t>;

// Uniform in [min, min + choices).
struct RandomIntegerPlan {
  int64_t min, choices;
  int64_t count;
  int32_t* y;
};

// y = offset + scale * r, where r is uniform in [0, 1) or standard normal.
struct RandomFillPlan {
  bool is_normal;
  float offset, scale;
  int64_t count;
  ScalarType type;  // float or float16.
  void* y;
};

}  // namespace c2bridge
