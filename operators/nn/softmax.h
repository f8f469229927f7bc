#pragma once

#include <cstdint>

namespace c2bridge {

struct SoftmaxPlan {
  int64_t rows, columns;
  const float* x;
  float* y;
};

}  // namespace c2bridge
