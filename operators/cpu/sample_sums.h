#pragma once

#include <cstdint>

#include "c2bridge/operators/detection/roi_align.h"

namespace c2bridge::cpu {

// The samples of a region, bin after bin.
struct BinSamples {
  const BilinearSample* samples;
  int64_t count, per_bin;
  float weight;
};

// y[bin, channel] is the weighted sum of the bin's samples of x[pixel * x_pitch + channel]. On the
// calling thread.
void SumSamples(const BinSamples& bins, int64_t channels, const float* x, int64_t x_pitch,
                float* y);

}  // namespace c2bridge::cpu
