#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "c2bridge/core/tensor.h"

namespace c2bridge::cli {

struct ImageOptions {
  std::string resize, crop;  // "WxH", "N" or empty.
  std::string channels;      // "rgb", "bgr", "grey" or empty.
  std::vector<float> mean, scale;
  bool channels_last = false;

  bool is_grey() const { return channels.starts_with('g'); }
  // Whether any option that only images take is given.
  bool any() const {
    return !(resize + crop + channels).empty() || !mean.empty() || !scale.empty() || channels_last;
  }
};

// PNG or JPEG.
bool IsImage(std::string_view bytes);
// A float batch of one image. Alpha is dropped.
Tensor DecodeImage(std::string_view bytes, const ImageOptions& options);

}  // namespace c2bridge::cli
