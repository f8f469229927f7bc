#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/indices.h"

namespace c2bridge {

// y[o, p, :] = data[o, indices[o * index_stride + p], :], for data of [outer, range.size, block].
struct GatherPlan {
  ScalarType type;
  int64_t outer, picks, block;
  int64_t index_stride;  // 0 unless each outer position has indices of its own.
  IndexRange range;
  Indices indices;
  const void* data;
  void* y;
};

}  // namespace c2bridge
