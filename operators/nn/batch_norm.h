#pragma once

#include <cmath>
#include <cstdint>

#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

// y = x * factor + offset.
struct Affine {
  float factor, offset;
};

// The sums of a channel's values and of their squares.
struct ChannelSums {
  double values, squares;
};

struct BatchNormPlan {
  C2B_HOST_DEVICE Affine Normalizing(int64_t channel, float mean_value, float inverse_std) const {
    const float factor = scale[channel] * inverse_std;
    return {factor, bias[channel] - (mean_value * factor)};
  }

  C2B_HOST_DEVICE Affine FromEstimates(int64_t channel) const {
    return Normalizing(channel, mean[channel], 1 / sqrtf(variance[channel] + epsilon));
  }

  // For training. Also writes the channel's statistics; an empty batch leaves the running ones.
  C2B_HOST_DEVICE Affine FromBatch(int64_t channel, ChannelSums sums) const {
    if (samples == 0) {
      running_mean[channel] = mean[channel];
      running_variance[channel] = variance[channel];
      saved_mean[channel] = saved_inverse_std[channel] = 0;
      return {};
    }
    const auto count = static_cast<double>(samples);
    const double average = sums.values / count;
    const double spread = (sums.squares / count) - (average * average);
    const double biased = spread < 0 ? 0 : spread;
    const auto blend = [this](float running, double current) {
      return (momentum * running) + ((1 - momentum) * static_cast<float>(current));
    };
    running_mean[channel] = blend(mean[channel], average);
    running_variance[channel] = blend(variance[channel], biased * count / (count - 1));
    saved_mean[channel] = static_cast<float>(average);
    saved_inverse_std[channel] = 1 / sqrtf(static_cast<float>(biased) + epsilon);
    return Normalizing(channel, saved_mean[channel], saved_inverse_std[channel]);
  }

  ChannelView view;
  bool is_training;
  float epsilon, momentum;
  int64_t samples;  // For each channel, over all the batches that the sums cover.
  const float *x, *scale, *bias, *mean, *variance;
  const float *given_sums, *given_squares;  // Null unless the sums are inputs.
  float* y;
  float *running_mean, *running_variance, *saved_mean, *saved_inverse_std;  // For training.
};

}  // namespace c2bridge
