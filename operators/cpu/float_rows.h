// Loops over contiguous [rows, width] floats, on the calling thread.
#pragma once

#include <cstdint>

namespace c2bridge::cpu {

// y[c] becomes the largest of itself and column c. A NaN stays in y, and is ignored in x.
void RaiseToColumnMaxima(int64_t rows, int64_t width, const float* x, float* y);

// y[c], which holds the maximum of column c, becomes log(factor * sum(exp(column c))).
void LogSumExpOfColumns(int64_t rows, int64_t width, const float* x, float factor, float* y);

struct ValueRange {
  float low, high;
};

// The least and greatest value of each row, or zeros if rows are empty.
void FindRanges(int64_t rows, int64_t width, const float* x, ValueRange* ranges);

// A value x belongs at level (x - bias) * inverse_scale.
struct LevelMap {
  float bias, inverse_scale;
};

// Rounds each value to a level from 0 to `top_level`. NaN becomes 0.
struct Encoding {
  int64_t rows, width;
  const float* x;
  const LevelMap* maps;          // One for each row.
  const float* noise = nullptr;  // Shaped like x, in levels, and added before rounding.
  float top_level;
  bool ties_round_up = false;  // Otherwise to even.
  int stored_bits = 8;         // Or 4 or 2, if rows then fill whole bytes.
  uint8_t* y;
  int64_t pitch;
};

void EncodeRows(const Encoding& encoding);

}  // namespace c2bridge::cpu
