#include "c2bridge/operators/int8/quantization.h"

#include <algorithm>
#include <cmath>

namespace c2bridge {

Quantization QuantizationOf(const Tensor& x) {
  const std::optional<Quantization>& quantization = x.quantization();
  if (!quantization) Fail("expected an Int8 tensor, but {} has no scale and zero point", x);
  return *quantization;
}

Quantization Checked(Quantization quantization) {
  C2B_CHECK(std::isnormal(quantization.scale) && quantization.scale > 0,
            "a scale must be positive and finite, not {}", quantization.scale);
  C2B_CHECK(std::in_range<uint8_t>(quantization.zero_point),
            "a zero point must be 0 to 255, not {}", quantization.zero_point);
  return quantization;
}

YQuantization YQuantization::Bind(float scale, int64_t zero_point, bool dequantize_output) {
  C2B_CHECK(!dequantize_output, "dequantize_output is not supported; add an Int8Dequantize");
  C2B_CHECK(std::in_range<int32_t>(zero_point), "Y_zero_point must fit in int32, unlike {}",
            zero_point);
  return {{scale, static_cast<int32_t>(zero_point)}};
}

Quantization KeptQuantization::Of(const Tensor& x) const {
  const Quantization kept = QuantizationOf(x);
  C2B_CHECK(scale.value_or(kept.scale) == kept.scale &&
                zero_point.value_or(kept.zero_point) == kept.zero_point,
            "Y_scale and Y_zero_point must be those of X, {} and {}", kept.scale, kept.zero_point);
  return kept;
}

Requantization Requantization::For(double ratio, Quantization y, bool applies_relu) {
  C2B_CHECK(ratio < 1, "Y_scale must exceed the scale of the sums, which is {} times as large",
            ratio);
  if (ratio < 0x1p-32) return {0, ByteRounding::To(y, applies_relu)};  // Every sum rounds to 0.
  int exponent = 0;
  const double multiplier = std::rint(std::frexp(ratio, &exponent) * 0x1p31);
  return {static_cast<int32_t>(std::min<double>(multiplier, INT32_MAX)),
          ByteRounding::To(y, applies_relu, -exponent)};
}

}  // namespace c2bridge
