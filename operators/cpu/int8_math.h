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
// `table` has 256 entries, and is aligned to 16 bytes.
void LookUpBytes(int64_t count, const uint8_t* x, const uint8_t* table, uint8_t* y);
// Transposes each pixel's channels, seen as [groups, channels / groups]. Not in place.
void ShuffleChannels(int64_t pixels, int64_t channels, int64_t groups, const uint8_t* x,
                     uint8_t* y);

// Rounds a * a_multiplier + b * b_multiplier + offset.
struct ByteSum {
  int32_t a_multiplier, b_multiplier, offset;
  ByteRounding rounding;
};
void AddBytes(int64_t count, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y);

// The rest make each pixel, with channels last, from several.
struct PixelTap {
  const uint8_t* pixel;
  int32_t weight;  // Only for BlendPixels(), and at most 255.
};
using PixelTaps = std::span<const PixelTap>;

// Windows of one size in a row. Each lies `step` bytes after the last, and makes a pixel of y.
struct WindowRun {
  PixelTaps first;
  int64_t count, step, channels;
  uint8_t* y;
};

void MaxOfWindows(WindowRun run, uint8_t lowest);
// Rounds (sum + offset) * factor once, without the shift of `rounding`. It must fit in int32.
void MeanOfWindows(WindowRun run, int32_t offset, float factor, ByteRounding rounding);
// Requantizes the weighted sum + offset.
void BlendPixels(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
                 uint8_t* y);

}  // namespace c2bridge::cpu
