#include "c2bridge/operators/cpu/int8_math.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/int8_math.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

// Calls `body(tag, i)` for vectors of bytes that cover [0, size). The last two may overlap.
template <class Body>
HWY_INLINE void CoverBytes(int64_t size, const Body& body) {
  const auto cover = [&](auto tag) C2B_SIMD {
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    if (size < lanes) return false;
    for (int64_t i = 0; i < size; i += lanes) body(tag, std::min(i, size - lanes));
    return true;
  };
  if (!cover(hn::CappedTag<uint8_t, 64>()) && !cover(hn::CappedTag<uint8_t, 8>()))
    cover(hn::CappedTag<uint8_t, 1>());
}

void QuantizeLoop(int64_t size, const float* x, Quantization quantization, uint8_t* y) {
  const Vector zero_point = Splat(static_cast<float>(quantization.zero_point));
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const Vector steps = hn::Round(hn::Div(LoadUpTo(x + i, count), Splat(quantization.scale)));
    const Vector level = AtMost(hn::Add(steps, zero_point), Splat(UINT8_MAX));
    const Vector clamped = hn::IfThenElseZero(hn::Gt(level, Splat(0)), level);
    StoreBytes(hn::ConvertTo(kInts, clamped), y + i, count);
  });
}

void DequantizeLoop(int64_t size, const uint8_t* x, Quantization quantization, float* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const IntVector steps = hn::Sub(LoadBytes(x + i, count), SplatInt(quantization.zero_point));
    StoreUpTo(hn::Mul(hn::ConvertTo(kFloats, steps), Splat(quantization.scale)), y + i, count);
  });
}

void RaiseLoop(int64_t size, const uint8_t* x, uint8_t lowest, uint8_t* y) {
  CoverBytes(size, [&](auto tag, int64_t i) C2B_SIMD {
    hn::StoreU(hn::Max(hn::LoadU(tag, x + i), hn::Set(tag, lowest)), tag, y + i);
  });
}

void AddLoop(int64_t size, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const IntVector products =
        hn::Add(hn::Mul(LoadBytes(a + i, count), SplatInt(sum.a_multiplier)),
                hn::Mul(LoadBytes(b + i, count), SplatInt(sum.b_multiplier)));
    StoreBytes(RoundToByte(hn::Add(products, SplatInt(sum.offset)), sum.rounding), y + i, count);
  });
}

void MaxLoop(PixelTaps taps, int64_t channels, uint8_t lowest, uint8_t* y) {
  CoverBytes(channels, [&](auto tag, int64_t c) C2B_SIMD {
    auto highest = hn::Set(tag, lowest);
    for (const PixelTap& tap : taps) highest = hn::Max(highest, hn::LoadU(tag, tap.pixel + c));
    hn::StoreU(highest, tag, y + c);
  });
}

void MeanLoop(PixelTaps taps, int64_t channels, int32_t offset, float factor, ByteRounding rounding,
              uint8_t* y) {
  SumOverTaps(
      taps, channels,
      [](const PixelTap& /*tap*/, IntVector x, int64_t /*c*/) C2B_SIMD { return x; },
      [&](IntVector sum, int64_t c, int64_t count) C2B_SIMD {
        std::array<int32_t, kLanes> lanes;
        hn::StoreU(hn::Add(sum, SplatInt(offset)), kInts, lanes.data());
        for (int32_t& lane : lanes) {
          // Exact in a double, so that a mean is rounded only once.
          const double mean = lane * static_cast<double>(factor);
          lane = static_cast<int32_t>(mean + std::copysign(0.5, mean));
        }
        StoreBytes(RoundToByte(hn::LoadU(kInts, lanes.data()), rounding), y + c, count);
      });
}

void BlendLoop(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
               uint8_t* y) {
  SumOverTaps(
      taps, channels,
      [](const PixelTap& tap, IntVector x, int64_t /*c*/)
          C2B_SIMD { return DotPairs(x, SplatInt(tap.weight)); },
      [&](IntVector sum, int64_t c, int64_t count) C2B_SIMD {
        StoreBytes(Requantize(hn::Add(sum, SplatInt(offset)), requantization), y + c, count);
      });
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(QuantizeLoop);
HWY_EXPORT(DequantizeLoop);
HWY_EXPORT(RaiseLoop);
HWY_EXPORT(AddLoop);
HWY_EXPORT(MaxLoop);
HWY_EXPORT(MeanLoop);
HWY_EXPORT(BlendLoop);

void Quantize(int64_t count, const float* x, Quantization quantization, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(QuantizeLoop)(count, x, quantization, y);
}

void Dequantize(int64_t count, const uint8_t* x, Quantization quantization, float* y) {
  HWY_DYNAMIC_DISPATCH(DequantizeLoop)(count, x, quantization, y);
}

void RaiseBytes(int64_t count, const uint8_t* x, uint8_t lowest, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(RaiseLoop)(count, x, lowest, y);
}

void AddBytes(int64_t count, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(AddLoop)(count, a, b, sum, y);
}

void MaxOfPixels(PixelTaps taps, int64_t channels, uint8_t lowest, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(MaxLoop)(taps, channels, lowest, y);
}

void MeanOfPixels(PixelTaps taps, int64_t channels, int32_t offset, float factor,
                  ByteRounding rounding, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(MeanLoop)(taps, channels, offset, factor, rounding, y);
}

void BlendPixels(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
                 uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(BlendLoop)(taps, channels, offset, requantization, y);
}

}  // namespace c2bridge::cpu
#endif
