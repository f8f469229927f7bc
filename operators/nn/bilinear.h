// Bilinear resizing in NCHW, which keeps the corner pixels in the corners.
#pragma once

#include <algorithm>

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

// A position between two pixels.
struct Blend {
  C2B_HOST_DEVICE float Of(float at_low, float at_high) const {
    return ((1 - share) * at_low) + (share * at_high);
  }

  int64_t low, high;
  float share;  // Of `high`.
};

struct BilinearAxis {
  C2B_HOST_DEVICE Blend Source(int64_t position) const {
    const float source = step * static_cast<float>(position);
    const int64_t low = std::min(static_cast<int64_t>(source), input - 1);
    return {low, std::min(low + 1, input - 1), source - static_cast<float>(low)};
  }

  int64_t input, output;
  float step;
};

struct BilinearPlan {
  int64_t planes;
  BilinearAxis rows, columns;
  const float* x;
  float* y;
};

}  // namespace c2bridge
