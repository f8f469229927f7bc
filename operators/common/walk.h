#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "c2bridge/core/macros.h"
#include "c2bridge/core/shape.h"

namespace c2bridge {

// Splits the innermost coordinate off a flat index, which keeps the rest.
C2B_HOST_DEVICE inline int64_t TakeDigit(int64_t& index, int64_t extent) {
  const int64_t rest = index / extent;
  const int64_t digit = index - (rest * extent);
  index = rest;
  return digit;
}

// A walk over a contiguous result, with a stride on each axis for each operand. Axes that every
// operand crosses in one step are merged, so most walks have one to three.
template <size_t kOperands>
struct Walk {
  using Offsets = std::array<int64_t, kOperands>;

  // Adds the next axis inward.
  void AddAxis(int64_t extent, const Offsets& step) {
    if (extent == 1) return;
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * extent; };
    if (inner_extent() != 1 && !std::ranges::equal(inner_strides(), step, continues))
      extents[rank++] = 1;
    extents[rank - 1] *= extent;
    strides[rank - 1] = step;
    count *= extent;
  }

  C2B_HOST_DEVICE int64_t inner_extent() const { return extents[rank - 1]; }
  C2B_HOST_DEVICE const Offsets& inner_strides() const { return strides[rank - 1]; }

  // Where each operand has the result's element `index`.
  C2B_HOST_DEVICE Offsets OffsetsOf(int64_t index) const {
    Offsets offsets{};
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t position = axis == 0 ? index : TakeDigit(index, extents[axis]);
      for (size_t i = 0; i < kOperands; ++i) offsets[i] += position * strides[axis][i];
    }
    return offsets;
  }

  // Calls `visit(index, offsets, length)` for the parts of [begin, end) along the innermost axis.
  template <class Visitor>
  void ForEachRun(int64_t begin, int64_t end, const Visitor& visit) const {
    const int64_t width = inner_extent();
    const int64_t height = rank > 1 ? extents[rank - 2] : 1;
    // Offsets are found by division only once for each plane of the two innermost axes.
    while (begin < end) {
      int64_t column = begin % width;
      Offsets row_start = OffsetsOf(begin - column);
      for (int64_t row = begin / width % height; row < height && begin < end; ++row, column = 0) {
        Offsets offsets = row_start;
        for (size_t i = 0; i < kOperands; ++i) {
          offsets[i] += column * inner_strides()[i];
          row_start[i] += rank > 1 ? strides[rank - 2][i] : 0;
        }
        const int64_t length = std::min(width - column, end - begin);
        visit(begin, offsets, length);
        begin += length;
      }
    }
  }

  int rank = 1;
  int64_t count = 1;
  std::array<int64_t, kMaxRank> extents{1};
  std::array<Offsets, kMaxRank> strides{};
};

// The strides of a contiguous tensor.
inline Shape StridesOf(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace c2bridge
