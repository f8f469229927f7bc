// What the Int8 operators share. An Int8 tensor is a tensor of uint8, or of int32 for a bias, that
// has a quantization. Caffe2 ran these operators on QNNPACK, whose roundings they reproduce.
#pragma once

#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/layout.h"

namespace c2bridge {

using c10::Quantization;

// Rejects an ordinary tensor.
Quantization QuantizationOf(const Tensor& x);
// Rejects what integer arithmetic cannot use: a scale that is not positive and finite, or a zero
// point that is not a byte.
Quantization Checked(Quantization quantization);

inline void CheckChannelsLast(const Layout& layout) {
  C2B_CHECK(layout.channels_last, "Int8 images need order=NHWC");
}

struct YQuantization : Quantization {
  static constexpr std::string_view kArguments =
      "float Y_scale=1.0, int Y_zero_point=0, bool dequantize_output=False";
  static YQuantization Bind(float scale, int64_t zero_point, bool dequantize_output);
};

// The same arguments, where the result keeps the quantization of X and they can only restate it.
struct KeptQuantization {
  static constexpr std::string_view kArguments = "float? Y_scale=None, int? Y_zero_point=None";
  static KeptQuantization Bind(std::optional<float> scale, std::optional<int64_t> zero_point) {
    return {scale, zero_point};
  }

  Quantization Of(const Tensor& x) const;

  std::optional<float> scale;
  std::optional<int64_t> zero_point;
};

// Rounds to a byte: divides by 2^shift with halves going away from zero, adds the zero point, and
// clamps to [lowest, 255].
struct ByteRounding {
  static ByteRounding To(Quantization y, bool applies_relu, int shift = 0) {
    return {shift, y.zero_point, applies_relu ? y.zero_point : 0};
  }

  int shift;  // Below 32.
  int32_t zero_point, lowest;
};

// From a 32-bit sum to a byte: multiplies by multiplier / 2^31 with halves going up, and rounds.
struct Requantization {
  // `ratio` is the scale of the sum over that of Y, and must be below 1.
  static Requantization For(double ratio, Quantization y, bool applies_relu);

  int32_t multiplier;
  ByteRounding rounding;
};

}  // namespace c2bridge
