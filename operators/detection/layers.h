// The layers that Detectron's nets have beside the usual ones.
#pragma once

#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

// y = x * scale[channel] + bias[channel].
struct AffineChannelPlan {
  ChannelView view;
  const float *x, *scale, *bias;
  float* y;
};

// A softmax over the channels of the view, at each of its other positions.
struct GroupSoftmaxPlan {
  ChannelView view;
  const float* x;
  float* y;
};

}  // namespace c2bridge
