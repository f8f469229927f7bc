// The sliding window of convolutions, pools and image padding.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

inline constexpr int kMaxWindowRank = 3;

// One spatial axis. Output position o reads the inputs o * stride - head + k * dilation.
struct WindowAxis {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, dilation = 1;
  int64_t head = 0;  // Padding before the input. Negative padding crops.

  C2B_HOST_DEVICE int64_t reach() const { return (dilation * (kernel - 1)) + 1; }
  // How far the last window runs past the input. Negative if it stops short.
  C2B_HOST_DEVICE int64_t tail() const { return ((output - 1) * stride) + reach() - head - input; }

  friend bool operator==(const WindowAxis&, const WindowAxis&) = default;
};

// Depth, height and width. A window of lower rank has trivial leading axes.
struct Window {
  int rank = 0;
  std::array<WindowAxis, kMaxWindowRank> axes;

  C2B_HOST_DEVICE int64_t Volume(int64_t WindowAxis::* extent) const {
    return axes[0].*extent * (axes[1].*extent) * (axes[2].*extent);
  }
  // Of the window's own axes.
  Shape Extents(int64_t WindowAxis::* extent) const;

  friend bool operator==(const Window&, const Window&) = default;
};

// A setting for each spatial axis, from whichever spelling a net uses: `kernels`, or else
// `kernel`, or else both `kernel_h` and `kernel_w`. The last two mean 2-D.
struct PerAxis {
  static std::string Arguments(std::string_view name);
  static PerAxis Bind(IntArrayRef list, std::optional<int64_t> both, std::optional<int64_t> height,
                      std::optional<int64_t> width);

  Shape values;  // Empty if none is given.
};

// `pads`, `pad`, or all four of `pad_t`, `pad_l`, `pad_b` and `pad_r`.
struct Padding {
  static constexpr std::string_view kArguments =
      "int[] pads=[], int? pad=None, int? pad_t=None, int? pad_l=None, int? pad_b=None, int? "
      "pad_r=None";
  static Padding Bind(IntArrayRef list, std::optional<int64_t> all, std::optional<int64_t> top,
                      std::optional<int64_t> left, std::optional<int64_t> bottom,
                      std::optional<int64_t> right);

  Shape values;  // All the heads, then all the tails. Empty if none is given.
};

// The values of `legacy_pad`.
enum class PaddingRule : uint8_t { kExplicit, kValid, kSame, kCaffePooling };

struct WindowArguments {
  static std::string Arguments();
  static WindowArguments Bind(const PerAxis& kernel, const PerAxis& stride, const PerAxis& dilation,
                              const Padding& padding, int64_t legacy_pad, const Layout& layout);

  // The window over an image of this shape.
  Window Slide(const Shape& image) const;
  // The window whose output is such an image: that of a transposed convolution. `growth` is `adj`.
  Window SlideBackward(const Shape& image, const Shape& growth) const;

  // All but `kernels` have a value for each of its axes, and `pads` has two.
  Shape kernels, strides, dilations, pads;
  PaddingRule rule;
  Layout layout;
};

}  // namespace c2bridge
