// Loops that read the rows of a table in any storage, on the calling thread.
#pragma once

#include <algorithm>
#include <cstdint>

#include "c2bridge/operators/segment/bags.h"

namespace c2bridge::cpu {

// Bags [begin, end), whose picks start at `first_pick`. `rows` are a PickedRows' numbers. The
// table is not empty, and its 8-bit rows have a RowAffine of floats.
void SumBags(const BagPlan& plan, const int64_t* rows, int64_t begin, int64_t end,
             int64_t first_pick);

// Writes rows [begin, end), or those that these checked indices name, from `y` on.
void DecodeRows(const Table& table, const Indices* indices, int64_t begin, int64_t end, float* y);

// For `count` levels that fill the lowest `bits` of every byte first, then the next, and so on.
void DecodePlanes(const uint8_t* bytes, int64_t byte_count, int bits, float scale, float bias,
                  int64_t count, float* y);

void NarrowToHalf(int64_t count, const float* x, Half* y);

// How many rows of floats stay in the first-level cache between passes.
inline int64_t RowsPerBlock(int64_t width) {
  constexpr int64_t kFloatsPerBlock = 2048;
  return std::max<int64_t>(kFloatsPerBlock / std::max<int64_t>(width, 1), 1);
}

}  // namespace c2bridge::cpu
