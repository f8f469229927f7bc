#pragma once

#include <cstdint>

namespace c2bridge::cpu {

// y[column * y_pitch + row] = x[row * x_pitch + column], on the calling thread. It only moves
// bits, so it serves any type of four bytes.
void Transpose(int64_t rows, int64_t columns, const float* x, int64_t x_pitch, float* y,
               int64_t y_pitch);

}  // namespace c2bridge::cpu
