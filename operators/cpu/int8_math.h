// Int8 loops on the calling thread. An element-wise result may replace an operand.
#pragma once

#include <cstdint>
#include <span>

#include "c2bridge/operators/int8/quantization.h"

namespace c2bridge::cpu {

// Rounds halves to even, and saturates. NaN gives 0.
void Quantize(int64_t count, const float* x, Quantization quantization, uint8_t* y);
void Dequantize(int64_t count, const uint8_t* x, Quantization quantization, float* y);
void RaiseBytes(int64_t count, const uint8_t* x, uint8_t lowest, uint8_t* y);

// Rounds a * a_multiplier + b * b_multiplier + offset.
struct ByteSum {
  int32_t a_multiplier, b_multiplier, offset;
  ByteRounding rounding;
};
void AddBytes(int64_t count, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y);

// The rest make one pixel, with channels last, from several.
struct PixelTap {
  const uint8_t* pixel;
  int32_t weight;  // Only for BlendPixels(), and at most 255.
};
using PixelTaps = std::span<const PixelTap>;

void MaxOfPixels(PixelTaps taps, int64_t channels, uint8_t lowest, uint8_t* y);
// Rounds (sum + offset) * factor, which must fit in int32.
void MeanOfPixels(PixelTaps taps, int64_t channels, int32_t offset, float factor,
                  ByteRounding rounding, uint8_t* y);
// Requantizes the weighted sum + offset.
void BlendPixels(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
                 uint8_t* y);

}  // namespace c2bridge::cpu
