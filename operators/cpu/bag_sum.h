#pragma once

#include <cstdint>

#include "c2bridge/operators/indexing/embedding_bag.h"

namespace c2bridge::cpu {

// Bags [begin, end), whose indices start at `first_index` and have been checked.
void SumBags(const EmbeddingBagPlan& plan, int64_t begin, int64_t end, int64_t first_index);

}  // namespace c2bridge::cpu
