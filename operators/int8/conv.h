#pragma once

#include "c2bridge/operators/int8/quantization.h"
#include "c2bridge/operators/nn/conv.h"

namespace c2bridge {

// A convolution of at most two axes, with channels last. A transposed one has one group.
struct Int8ConvPlan {
  ConvGeometry geometry;
  int32_t x_zero_point, filter_zero_point;
  Requantization requantization;
  int64_t x_count;
  const uint8_t *x, *filter;
  Stamp filter_stamp;
  const int32_t* bias;  // May be null.
  uint8_t* y;

  int64_t flops() const { return ConvPlan{.geometry = geometry}.flops(); }
};

}  // namespace c2bridge
