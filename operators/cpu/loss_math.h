// The transcendental parts of losses, on the calling thread.
#pragma once

#include <cstdint>

namespace c2bridge::cpu {

// y = log(max(x, floor)), for a positive floor.
void FlooredLog(int64_t count, const float* x, float floor, float* y);

// y = log(1 + exp(-|x|)), which is how far softplus lies above max(x, 0).
void SoftplusExcess(int64_t count, const float* x, float* y);

// The softmax of each column, for rows that are `pitch` apart in both x and y.
void SoftmaxOfColumns(int64_t rows, int64_t columns, int64_t pitch, const float* x, float* y);

}  // namespace c2bridge::cpu
