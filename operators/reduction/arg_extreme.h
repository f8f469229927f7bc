// ArgMax and ArgMin. The first of equal values wins, and NaN wins only in the first position.
#pragma once

#include <cstdint>

#include "c2bridge/core/macros.h"
#include "c2bridge/core/scalar_type.h"

namespace c2bridge {

// x is [outer, size, inner], and y is [outer, inner].
struct ArgExtremePlan {
  ScalarType type;
  bool is_max;
  int64_t outer, size, inner;
  const void* x;
  int64_t* y;

  // Where the values for y[result] start. They are `inner` apart.
  template <class T>
  C2B_HOST_DEVICE const T* ValuesOf(int64_t result) const {
    const int64_t row = result / inner;
    return static_cast<const T*>(x) + (row * (size - 1) * inner) + result;
  }
};

}  // namespace c2bridge
