#pragma once

#include <algorithm>
#include <cstdint>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/walk.h"

namespace c2bridge {

// Calls `visit(row, column, length)` on the CPU's threads, for runs that cover a matrix.
template <class Visitor>
void ForEachRowPart(int64_t rows, int64_t columns, const Visitor& visit) {
  ParallelFor(rows * columns, GrainFor(1), [&](int64_t begin, int64_t end) {
    int64_t column = begin % columns;
    for (int64_t row = begin / columns; begin < end; ++row, column = 0) {
      const int64_t length = std::min(columns - column, end - begin);
      visit(row, column, length);
      begin += length;
    }
  });
}

}  // namespace c2bridge
