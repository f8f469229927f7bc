#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/indices.h"

namespace c2bridge {

// Row b of y is the sum of the table's rows at the next lengths[b] indices.
struct EmbeddingBagPlan {
  static constexpr const char* kNegativeLength = "the length {} is negative";
  static constexpr const char* kWrongTotal = "the lengths sum to {}, but there are {} indices";

  int64_t bags, width;
  IndexRange rows;
  bool is_half;  // The table's type; otherwise float.
  const void* table;
  Indices indices;
  const int32_t* lengths;
  float* y;

  int64_t flops() const { return indices.size() * width; }
};

}  // namespace c2bridge
