#include "c2bridge/operators/cpu/float_rows.h"

#include <algorithm>
#include <limits>

#include "c2bridge/operators/cpu/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/float_rows.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

void ColumnMaxima(int64_t rows, int64_t width, const float* x, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += width) {
    int64_t i = 0;
    for (; i + kLanes <= width; i += kLanes) Store(AtLeast(Load(y + i), Load(x + i)), y + i);
    for (; i < width; ++i) y[i] = std::max(y[i], x[i]);
  }
}

void ColumnLogSumExp(int64_t rows, int64_t width, const float* x, float factor, float* y) {
  ForEachVector(width, [&](int64_t column, int64_t count) C2B_SIMD {
    const Vector most = LoadUpTo(y + column, count);
    Vector sum = hn::Zero(kFloats);
    // The spare lanes of a partial vector may as well read the rows that follow.
    for (int64_t at = column; at < rows * width; at += width)
      sum = hn::Add(sum, Exp(hn::Sub(LoadUpTo(x + at, (rows * width) - at), most)));
    const Vector logarithm = hn::IfThenElse(
        hn::Eq(sum, hn::Zero(kFloats)), Splat(-std::numeric_limits<float>::infinity()),
        KeepingNan(sum, hn::Log(kFloats, hn::Mul(sum, Splat(factor)))));
    StoreUpTo(hn::Add(logarithm, most), y + column, count);
  });
}

void RowRanges(int64_t rows, int64_t width, const float* x, ValueRange* ranges) {
  for (int64_t row = 0; row < rows; ++row, x += width) {
    if (width < kLanes) {
      const float first = width == 0 ? 0 : x[0];
      ValueRange range{first, first};
      for (int64_t i = 1; i < width; ++i)
        range = {std::min(range.low, x[i]), std::max(range.high, x[i])};
      ranges[row] = range;
      continue;
    }
    Vector low = Load(x + width - kLanes);  // It may overlap the one before.
    Vector high = low;
    for (int64_t i = 0; i + kLanes < width; i += kLanes) {
      low = hn::Min(low, Load(x + i));
      high = hn::Max(high, Load(x + i));
    }
    ranges[row] = {hn::GetLane(hn::MinOfLanes(kFloats, low)), MaxOf(high)};
  }
}

// Writes a byte for each value. Most schemes are plain: without noise, and with ties to even.
template <bool kIsPlain>
void FindLevels(const Encoding& encoding, uint8_t* levels, int64_t pitch) {
  constexpr float kJustBelowHalf = 0.49999997F;  // A half would round this very value up.
  constexpr float kNoFraction = 0x1p23F;  // Adding it leaves the nearest integer in the low bits.
  const hn::Rebind<uint8_t, Floats> bytes;
  const hn::Rebind<uint32_t, Floats> words;
  const Encoding e = encoding;  // So that no store can change it.
  for (int64_t row = 0; row < e.rows; ++row, levels += pitch) {
    const Vector bias = Splat(e.maps[row].bias);
    const Vector inverse_scale = Splat(e.maps[row].inverse_scale);
    const auto levels_at = [&](int64_t column, int64_t count) C2B_SIMD {
      const int64_t at = (row * e.width) + column;
      __builtin_prefetch(e.x + at + (e.rows * e.width));  // The next block is likely to follow.
      Vector level = hn::Mul(hn::Sub(LoadUpTo(e.x + at, count), bias), inverse_scale);
      if (!kIsPlain && e.noise != nullptr) level = hn::Add(level, LoadUpTo(e.noise + at, count));
      level = hn::Min(hn::Max(level, hn::Zero(kFloats)), Splat(e.top_level));
      if (!kIsPlain && e.ties_round_up) level = hn::Floor(hn::Add(level, Splat(kJustBelowHalf)));
      return hn::TruncateTo(bytes, hn::BitCast(words, hn::Add(level, Splat(kNoFraction))));
    };
    if (e.width < kLanes) {
      std::array<uint8_t, kLanes> lanes;
      hn::StoreU(levels_at(0, (e.rows - row) * e.width), bytes, lanes.data());
      std::copy_n(lanes.begin(), e.width, levels);
      continue;
    }
    const int64_t last = e.width - kLanes;  // That vector may overlap the one before.
    for (int64_t i = 0; i < last; i += kLanes) hn::StoreU(levels_at(i, kLanes), bytes, levels + i);
    hn::StoreU(levels_at(last, kLanes), bytes, levels + last);
  }
}

// Joins each two levels of kBits into one of twice as many.
template <int kBits>
void JoinPairs(int64_t pairs, const uint8_t* HWY_RESTRICT levels, uint8_t* HWY_RESTRICT joined) {
  for (int64_t i = 0; i < pairs; ++i) joined[i] = levels[2 * i] | (levels[(2 * i) + 1] << kBits);
}

void Encode(const Encoding& e) {
  const auto find_levels =
      e.noise == nullptr && !e.ties_round_up ? FindLevels<true> : FindLevels<false>;
  if (e.stored_bits == 8) return find_levels(e, e.y, e.pitch);

  const int64_t count = e.rows * e.width;
  const Scratch<uint8_t> levels(count);
  const Scratch<uint8_t> pairs(count / 2);
  find_levels(e, levels.data(), e.width);
  if (e.stored_bits == 4) {
    JoinPairs<4>(count / 2, levels.data(), pairs.data());
  } else {
    JoinPairs<2>(count / 2, levels.data(), pairs.data());
    JoinPairs<4>(count / 4, pairs.data(), levels.data());
  }
  const uint8_t* packed = e.stored_bits == 4 ? pairs.data() : levels.data();
  const int64_t row_bytes = e.width * e.stored_bits / 8;
  for (int64_t row = 0; row < e.rows; ++row)
    std::copy_n(packed + (row * row_bytes), row_bytes, e.y + (row * e.pitch));
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(ColumnMaxima);
HWY_EXPORT(ColumnLogSumExp);
HWY_EXPORT(RowRanges);
HWY_EXPORT(Encode);

void RaiseToColumnMaxima(int64_t rows, int64_t width, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(ColumnMaxima)(rows, width, x, y);
}

void LogSumExpOfColumns(int64_t rows, int64_t width, const float* x, float factor, float* y) {
  HWY_DYNAMIC_DISPATCH(ColumnLogSumExp)(rows, width, x, factor, y);
}

void FindRanges(int64_t rows, int64_t width, const float* x, ValueRange* ranges) {
  HWY_DYNAMIC_DISPATCH(RowRanges)(rows, width, x, ranges);
}

void EncodeRows(const Encoding& encoding) { HWY_DYNAMIC_DISPATCH(Encode)(encoding); }

}  // namespace c2bridge::cpu
#endif
