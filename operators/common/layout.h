#pragma once

#include <cstdint>
#include <string_view>

#include "c2bridge/core/macros.h"
#include "c2bridge/core/shape.h"

namespace c2bridge {

// A tensor seen as [outer, channels, inner]. With channels last, `inner` is 1.
struct ChannelView {
  int64_t outer, channels, inner;

  C2B_HOST_DEVICE int64_t count() const { return outer * channels * inner; }
};

// The argument `str order="NCHW"`.
struct Layout {
  static Layout Bind(std::string_view order);

  // Each of these rejects a shape without a batch axis and a channel axis.
  int channel_axis(const Shape& shape) const;
  Shape Spatial(const Shape& shape) const;
  ChannelView View(const Shape& shape) const;

  Shape Compose(int64_t batch, int64_t channels, c10::IntArrayRef spatial) const;

  bool channels_last = false;
};

}  // namespace c2bridge
