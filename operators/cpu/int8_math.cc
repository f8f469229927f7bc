#include "c2bridge/operators/cpu/int8_math.h"

#include <algorithm>
#include <cmath>

#include "c2bridge/operators/cpu/scratch.h"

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
  if (!cover(hn::CappedTag<uint8_t, 64>()) && !cover(hn::CappedTag<uint8_t, 16>()) &&
      !cover(hn::CappedTag<uint8_t, 8>()))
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

#if HWY_TARGET != HWY_SCALAR
// From a table of kSize entries. One instruction reaches 16, and each higher bit picks a half.
template <int kSize, class Tag>
HWY_INLINE hn::Vec<Tag> LookUp(Tag tag, const uint8_t* table, hn::Vec<Tag> x) {
  if constexpr (kSize == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(tag, table), hn::And(x, hn::Set(tag, kSize - 1)));
  } else {
    constexpr uint8_t kHalf = kSize / 2;
    return hn::IfThenElse(hn::TestBit(x, hn::Set(tag, kHalf)), LookUp<kHalf>(tag, table + kHalf, x),
                          LookUp<kHalf>(tag, table, x));
  }
}
#endif

void LookUpLoop(int64_t size, const uint8_t* x, const uint8_t* table, uint8_t* y) {
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<uint8_t> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  for (; i + lanes <= size; i += lanes)
    hn::StoreU(LookUp<256>(tag, table, hn::LoadU(tag, x + i)), tag, y + i);
#endif
  for (; i < size; ++i) y[i] = table[x[i]];
}

template <int kGroups>
void Interleave(int64_t pixels, int64_t members, const uint8_t* x, uint8_t* y) {
  for (; pixels > 0; --pixels, x += kGroups * members, y += kGroups * members) {
    CoverBytes(members, [&](auto tag, int64_t i) C2B_SIMD {
      const auto group = [&](int g) C2B_SIMD { return hn::LoadU(tag, x + (g * members) + i); };
      uint8_t* to = y + (i * kGroups);
      if constexpr (kGroups == 2) hn::StoreInterleaved2(group(0), group(1), tag, to);
      if constexpr (kGroups == 3) hn::StoreInterleaved3(group(0), group(1), group(2), tag, to);
      if constexpr (kGroups == 4)
        hn::StoreInterleaved4(group(0), group(1), group(2), group(3), tag, to);
    });
  }
}

void ShuffleLoop(int64_t pixels, int64_t channels, int64_t groups, const uint8_t* x, uint8_t* y) {
  const int64_t members = channels / groups;
  if (groups == 2) return Interleave<2>(pixels, members, x, y);
  if (groups == 3) return Interleave<3>(pixels, members, x, y);
  if (groups == 4) return Interleave<4>(pixels, members, x, y);
  for (const int64_t factor : {4, 3, 2}) {
    if (groups % factor != 0) continue;
    // A shuffle multiplies each position by `groups`, modulo channels - 1, so shuffles compose.
    const Scratch<uint8_t> between(pixels * channels);
    ShuffleLoop(pixels, channels, factor, x, between.data());
    return ShuffleLoop(pixels, channels, groups / factor, between.data(), y);
  }
  for (; pixels > 0; --pixels, y += channels) {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t member = 0; member < members; ++member) y[(member * groups) + group] = *x++;
    }
  }
}

void AddLoop(int64_t size, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y) {
  ForEachVector(size, [&](int64_t i, int64_t count) C2B_SIMD {
    const IntVector products =
        hn::Add(hn::Mul(LoadBytes(a + i, count), SplatInt(sum.a_multiplier)),
                hn::Mul(LoadBytes(b + i, count), SplatInt(sum.b_multiplier)));
    StoreBytes(RoundToByte(hn::Add(products, SplatInt(sum.offset)), sum.rounding), y + i, count);
  });
}

void MaxLoop(WindowRun run, uint8_t lowest) {
  CoverBytes(run.channels, [=](auto tag, int64_t c) C2B_SIMD {
    for (int64_t i = 0; i < run.count; ++i) {
      auto highest = hn::Set(tag, lowest);
      for (const PixelTap& tap : run.first)
        highest = hn::Max(highest, hn::LoadU(tag, tap.pixel + (i * run.step) + c));
      hn::StoreU(highest, tag, run.y + (i * run.channels) + c);
    }
  });
}

void MeanLoop(WindowRun run, int32_t offset, float factor, ByteRounding rounding) {
  // The factor's 24 bits, exactly. Past the largest shift, every mean rounds to 0 anyway.
  int exponent = 0;
  const auto multiplier = static_cast<int32_t>(std::frexp(factor, &exponent) * 0x1p24F);
  const int shift = std::min(24 - exponent, 62);
  for (int64_t i = 0; i < run.count; ++i) {
    uint8_t* y = run.y + (i * run.channels);
    SumOverTaps(
        run.first, i * run.step, run.channels,
        [](const PixelTap& /*tap*/, IntVector x, int64_t /*c*/) C2B_SIMD { return x; },
        [&](IntVector sum, int64_t c, int64_t count) C2B_SIMD {
          const IntVector total = hn::Add(sum, SplatInt(offset));
          const IntVector sign = hn::BroadcastSignBit(total);
          const IntVector size = MultiplyShifted(hn::Abs(total), multiplier, shift);
          StoreBytes(ToByte(hn::Sub(hn::Xor(size, sign), sign), rounding), y + c, count);
        });
  }
}

void BlendLoop(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
               uint8_t* y) {
  SumOverTaps(
      taps, 0, channels,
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
HWY_EXPORT(LookUpLoop);
HWY_EXPORT(ShuffleLoop);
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

void LookUpBytes(int64_t count, const uint8_t* x, const uint8_t* table, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(LookUpLoop)(count, x, table, y);
}

void ShuffleChannels(int64_t pixels, int64_t channels, int64_t groups, const uint8_t* x,
                     uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(ShuffleLoop)(pixels, channels, groups, x, y);
}

void AddBytes(int64_t count, const uint8_t* a, const uint8_t* b, ByteSum sum, uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(AddLoop)(count, a, b, sum, y);
}

void MaxOfWindows(WindowRun run, uint8_t lowest) { HWY_DYNAMIC_DISPATCH(MaxLoop)(run, lowest); }

void MeanOfWindows(WindowRun run, int32_t offset, float factor, ByteRounding rounding) {
  HWY_DYNAMIC_DISPATCH(MeanLoop)(run, offset, factor, rounding);
}

void BlendPixels(PixelTaps taps, int64_t channels, int32_t offset, Requantization requantization,
                 uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(BlendLoop)(taps, channels, offset, requantization, y);
}

}  // namespace c2bridge::cpu
#endif
