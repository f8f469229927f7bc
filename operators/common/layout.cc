#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

Layout Layout::Bind(std::string_view order) {
  const bool channels_last = order == "NHWC" || order == "nhwc";
  C2B_CHECK(channels_last || order == "NCHW" || order == "nchw",
            "order must be NCHW or NHWC, not {}", Quoted(order));
  return {channels_last};
}

int Layout::channel_axis(const Shape& shape) const {
  C2B_CHECK(shape.rank() >= 2, "the shape {} lacks a batch axis or a channel axis", shape);
  return channels_last ? shape.rank() - 1 : 1;
}

Shape Layout::Spatial(const Shape& shape) const {
  const int channel = channel_axis(shape);
  return channels_last ? shape.Sub(1, channel) : shape.Sub(2, shape.rank());
}

ChannelView Layout::View(const Shape& shape) const {
  const int channel = channel_axis(shape);
  return {shape.Sub(0, channel).numel(), shape[channel],
          shape.Sub(channel + 1, shape.rank()).numel()};
}

Shape Layout::Compose(int64_t batch, int64_t channels, c10::IntArrayRef spatial) const {
  return channels_last ? Shape{batch}.Extend(spatial).Append(channels)
                       : Shape{batch, channels}.Extend(spatial);
}

}  // namespace c2bridge
