// Loops that fold runs of values into totals, on the calling thread.
#pragma once

#include <cstdint>

#include "c2bridge/operators/reduction/fold.h"

namespace c2bridge::cpu {

// Term t of result i is x[i * result_stride + t * term_stride]. Unless there is one result, one of
// the strides is 1.
struct Strip {
  ScalarType type;
  Fold fold;
  int64_t results, result_stride;
  int64_t terms, term_stride;
  const void* x;
  const void* centres;  // Null, or one for each result.
  void* totals;
};

// Folds the terms into what the totals already hold.
void FoldStrip(const Strip& strip);

enum class PairTerm : uint8_t { kProduct, kAbsoluteDifference, kSquaredDifference };

// y[row] = the sum of term(a[row * a_pitch + i], b[row * b_pitch + i]) over i in [0, width).
void SumPairs(PairTerm term, int64_t rows, int64_t width, const float* a, int64_t a_pitch,
              const float* b, int64_t b_pitch, float* y);

}  // namespace c2bridge::cpu
