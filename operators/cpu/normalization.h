#pragma once

#include <cstdint>

#include "c2bridge/operators/common/layout.h"
#include "c2bridge/operators/nn/lrn.h"

namespace c2bridge::cpu {

// On the calling thread. `y` may be `x`.
void Softmax(int64_t rows, int64_t columns, const float* x, float* y);

// Elements [start, start + count) of the plan, on the calling thread. The neighbours of element
// start + i are `window[i + j * stride]`, for j in [0, size).
void Lrn(const LrnPlan& plan, int64_t start, int64_t count, const float* window, int64_t size,
         int64_t stride);

// y = x * factors[channel] + offsets[channel], on all threads. `y` may be `x`.
void ScaleChannels(const ChannelView& view, const float* x, const float* factors,
                   const float* offsets, float* y);

}  // namespace c2bridge::cpu
