// From floats or halves to row-wise quantised tables. Models hold the resulting bytes, so each
// scheme rounds exactly where Caffe2's does.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/float_rows.h"
#include "c2bridge/operators/cpu/table_rows.h"

namespace c2bridge {
namespace {

using cpu::LevelMap;
using cpu::ValueRange;

enum class Scheme : uint8_t {
  kFloatAffine,
  kHalfAffine,
  kFake,      // The levels and RowAffine of kHalfAffine, stored as bytes and floats.
  kSeparate,  // The RowAffines are a second output.
};

struct QuantizePlan {
  Table x;
  Scheme scheme;
  int bits;
  bool is_greedy = false;
  uint8_t* y;
  int64_t pitch;
  RowAffine<float>* separate_affines = nullptr;

  float top_level() const { return static_cast<float>((1 << bits) - 1); }
};

template <class T, Scheme kScheme, int kBits>
QuantizePlan PlanFused(const Tensor& x, std::string_view engine, Outputs out) {
  constexpr FusedFormat kFormat{kScheme == Scheme::kFake ? 8 : kBits,
                                kScheme == Scheme::kHalfAffine};
  CheckType(TypeList<T>{}, x.scalar_type());
  const Table table = Table::Plain(x, x.dim() - 1);
  C2B_CHECK(table.width % kFormat.levels_per_byte() == 0,
            "the number of columns must be a multiple of {}, not {}", kFormat.levels_per_byte(),
            table.width);
  const int64_t pitch = (table.width / kFormat.levels_per_byte()) + kFormat.affine_bytes();
  return {.x = table,
          .scheme = kScheme,
          .bits = kBits,
          .is_greedy = kBits < 8 && engine.find("GREEDY") != std::string_view::npos,
          .y = out.Make<uint8_t>(0, x.shape().Sub(0, x.dim() - 1).Append(pitch)),
          .pitch = pitch};
}

QuantizePlan PlanSeparate(const Tensor& x, Outputs out) {
  CheckType(TypeList<float>{}, x.scalar_type());
  const Table table = Table::Plain(x);
  return {
      .x = table,
      .scheme = Scheme::kSeparate,
      .bits = 8,
      .y = out.Make<uint8_t>(0, x.shape()),
      .pitch = table.width,
      .separate_affines = reinterpret_cast<RowAffine<float>*>(out.Make<float>(1, {table.rows, 2}))};
}

// The scale may underflow to 0.
RowAffine<Half> HalfAffineFor(ValueRange range, float top_level) {
  const Half bias = range.low;
  const float span = range.high - bias;
  return {span == 0 ? 1 : span / top_level, bias};
}

// The distance between a row and what quantising it to `range` leaves.
float QuantizationError(std::span<const float> row, ValueRange range, float top_level) {
  constexpr float kNoFraction = 0x1p23F;  // Adding it rounds to an integer.
  const RowAffine<Half> affine = HalfAffineFor(range, top_level);
  const float scale = affine.scale;
  const float bias = affine.bias;
  const float inverse_scale = 1 / scale;
  float squares = 0;
  for (const float value : row) {
    const float position = std::min(std::max(0.0F, (value - bias) * inverse_scale), top_level);
    const float level = (position + kNoFraction) - kNoFraction;
    const float error = value - ((level * scale) + bias);
    squares += error * error;
  }
  return std::sqrt(squares);
}

// Clipping outliers can lower the error. This trims the range a step at a time, from whichever end
// costs less, and returns the best local minimum on the way.
ValueRange TrimGreedily(std::span<const float> row, ValueRange range, float top_level) {
  constexpr int kSteps = 200;
  constexpr float kStepsToKeep = 168;
  const float step = (range.high - range.low) / kSteps;
  ValueRange best = range;
  float error = QuantizationError(row, range, top_level);
  float best_error = error;
  // The count ends the search where a step is too small to move an end.
  for (int i = 0; i < kSteps && range.low + (kStepsToKeep * step) < range.high; ++i) {
    const ValueRange raised{range.low + step, range.high};
    const ValueRange lowered{range.low, range.high - step};
    const float raised_error = QuantizationError(row, raised, top_level);
    const float lowered_error = QuantizationError(row, lowered, top_level);
    if (error < raised_error && error < lowered_error && error < best_error) {
      best = range;
      best_error = error;
    }
    range = raised_error < lowered_error ? raised : lowered;
    error = raised_error < lowered_error ? raised_error : lowered_error;
  }
  return best;
}

// Chooses and stores the RowAffine of a row.
LevelMap Calibrate(const QuantizePlan& p, int64_t row, ValueRange range) {
  const auto append = [&](const auto& affine) {
    std::memcpy(p.y + ((row + 1) * p.pitch) - sizeof affine, &affine, sizeof affine);
  };
  const float span = range.high - range.low;
  if (p.scheme == Scheme::kFloatAffine) {
    append(RowAffine<float>{span / p.top_level(), range.low});
    return {range.low, p.top_level() / (span + 1e-8F)};
  }
  if (p.scheme == Scheme::kSeparate) {
    const float scale = span < 1e-10F ? 1 : span / p.top_level();
    p.separate_affines[row] = {scale, range.low};
    return {range.low, 1 / scale};
  }
  RowAffine<Half> affine = HalfAffineFor(range, p.top_level());
  const float scale = affine.scale;
  if (p.scheme == Scheme::kFake) {
    append(RowAffine<float>{scale, affine.bias});
    return {affine.bias, scale == 0 ? 0 : 1 / scale};
  }
  if (scale == 0) affine.scale = 1;
  append(affine);
  return {affine.bias, scale == 0 ? 1 : 1 / scale};
}

void QuantizeRows(const QuantizePlan& p, int64_t begin, int64_t end) {
  const int64_t width = p.x.width;
  const int64_t block = std::min(cpu::RowsPerBlock(width), end - begin);
  const bool is_half = p.x.bits == 16;
  const cpu::Scratch<float> widened(is_half ? block * width : 0);
  const cpu::Scratch<ValueRange> ranges(block);
  const cpu::Scratch<LevelMap> maps(block);
  for (int64_t first = begin; first < end; first += block) {
    const int64_t rows = std::min(block, end - first);
    if (is_half) cpu::DecodeRows(p.x, nullptr, first, first + rows, widened.data());
    const float* x = is_half ? widened.data() : reinterpret_cast<const float*>(p.x.RowAt(first));
    cpu::FindRanges(rows, width, x, ranges.data());
    for (int64_t i = 0; i < rows; ++i) {
      if (p.is_greedy)
        ranges[i] = TrimGreedily(std::span(x + (i * width), width), ranges[i], p.top_level());
      maps[i] = Calibrate(p, first + i, ranges[i]);
    }
    cpu::EncodeRows({.rows = rows,
                     .width = width,
                     .x = x,
                     .maps = maps.data(),
                     .top_level = p.top_level(),
                     .ties_round_up = p.scheme == Scheme::kSeparate,
                     .stored_bits = p.scheme == Scheme::kFake ? 8 : p.bits,
                     .y = p.y + (first * p.pitch),
                     .pitch = p.pitch});
  }
}

void QuantizeCpu(const QuantizePlan& p, CPUContext& /*context*/) {
  constexpr int64_t kGreedyPasses = 64;
  ParallelFor(p.x.rows, GrainFor(p.x.width * (p.is_greedy ? kGreedyPasses : 1)),
              [&](int64_t begin, int64_t end) { QuantizeRows(p, begin, end); });
}

template <Scheme kScheme, int kBits>
Builtins RegisterQuantizers(std::string_view storage, std::string_view half) {
  constexpr const char* kSchema = "{}To{}(Tensor X, str engine=\"\") -> Tensor Y";
  return Builtins()
      .op(Format(kSchema, "Float", storage),
          Options().plan<PlanFused<float, kScheme, kBits>>().template kernel<QuantizeCpu>(kCPU))
      .op(Format(kSchema, half, storage),
          Options().plan<PlanFused<Half, kScheme, kBits>>().template kernel<QuantizeCpu>(kCPU));
}

using enum Scheme;

const auto to_2_bits = RegisterQuantizers<kHalfAffine, 2>("Fused2BitRowwiseQuantized", "Half");
const auto to_4_bits = RegisterQuantizers<kHalfAffine, 4>("Fused4BitRowwiseQuantized", "Half");
const auto to_fake_2_bits = RegisterQuantizers<kFake, 2>("Fused2BitFakeRowwiseQuantized", "Half");
const auto to_fake_4_bits = RegisterQuantizers<kFake, 4>("Fused4BitFakeRowwiseQuantized", "Half");
const auto to_8_bits =
    RegisterQuantizers<kFloatAffine, 8>("Fused8BitRowwiseQuantized", "HalfFloat");
const auto to_8_bits_and_halves =
    RegisterQuantizers<kHalfAffine, 8>("Fused8BitRowwiseQuantizedHalfScaleBias", "HalfFloat");
const auto to_separate_affines =
    Builtins().op("FloatToRowwiseQuantized8Bits(Tensor X) -> (Tensor Y, Tensor scale_bias)",
                  Options().plan<PlanSeparate>().kernel<QuantizeCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
