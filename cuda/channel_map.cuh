#pragma once

#include "c2bridge/cuda/launch.cuh"
#include "c2bridge/operators/nn/batch_norm.h"

namespace c2bridge::inline C2B_VENDOR {

template <class AffineOf, int kWidth>
struct ChannelElements {
  struct alignas(kWidth * sizeof(float)) Values {
    std::array<float, kWidth> at;
  };

  __device__ void operator()(int64_t i) const {
    int64_t plane = i * kWidth;
    int64_t position = TakeDigit(plane, view.inner);
    int64_t channel = plane % view.channels;
    Affine affine = affine_of(channel);
    Values values = reinterpret_cast<const Values*>(x)[i];
#pragma unroll
    for (float& value : values.at) {
      if (position++ == view.inner) {
        position = 1;
        channel = channel + 1 == view.channels ? 0 : channel + 1;
        affine = affine_of(channel);
      }
      value = (value * affine.factor) + affine.offset;
      if (applies_relu && value < 0) value = 0;
    }
    reinterpret_cast<Values*>(y)[i] = values;
  }

  ChannelView view;
  AffineOf affine_of;
  bool applies_relu;
  const float* x;
  float* y;
};

// y = x * factor + offset, with `affine_of(channel)`, and perhaps a Relu. `y` may be `x`.
template <class AffineOf>
void MapChannels(const ChannelView& view, const AffineOf& affine_of, bool applies_relu,
                 const float* x, float* y, GPUContext& context) {
  if (FormQuads(view.count(), x, y)) {
    GpuQueue::ForEach(view.count() / 4,
                      ChannelElements<AffineOf, 4>{view, affine_of, applies_relu, x, y}, context);
  } else {
    GpuQueue::ForEach(view.count(),
                      ChannelElements<AffineOf, 1>{view, affine_of, applies_relu, x, y}, context);
  }
}

// Adds a bias, which may be null, and perhaps applies a Relu, in place.
void FinishLayer(const ChannelView& view, const float* bias, bool applies_relu, float* y,
                 GPUContext& context);

}  // namespace c2bridge::inline C2B_VENDOR
