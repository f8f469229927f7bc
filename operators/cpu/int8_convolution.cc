// Operands lose their zero points as they are widened to 16 bits, so padding is a plain zero.
#include "c2bridge/operators/cpu/int8_convolution.h"

#include <algorithm>
#include <cstring>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/common/walk.h"
#include "c2bridge/operators/cpu/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/int8_convolution.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPadding = -1;
constexpr int64_t kPanelWidth = 16;   // Channels of y.
constexpr int64_t kBlockHeight = 32;  // Pixels of y.

// As TakeDigit(). Many processors divide 32 bits in a third of the time.
HWY_INLINE int64_t TakeSmallDigit(int64_t& index, int64_t extent) {
  if (HWY_UNLIKELY((index | extent) > UINT32_MAX)) return TakeDigit(index, extent);
  const int64_t digit = static_cast<uint32_t>(index) % static_cast<uint32_t>(extent);
  index = static_cast<uint32_t>(index) / static_cast<uint32_t>(extent);
  return digit;
}

// Steps through the positions in x that one position in y reads, along one axis.
template <bool kIsTransposed>
class TapCursor {
 public:
  TapCursor(const WindowAxis& axis, int64_t position) : axis_(&axis) {
    if constexpr (kIsTransposed) {
      source_ = position + axis.head;
      past_source_ = TakeSmallDigit(source_, axis.stride);
    } else {
      source_ = (position * axis.stride) - axis.head;
    }
  }

  // A position, or kPadding.
  HWY_INLINE int64_t Next() {
    const int64_t extent = kIsTransposed ? axis_->output : axis_->input;
    const int64_t read = past_source_ == 0 && source_ >= 0 && source_ < extent ? source_ : kPadding;
    if constexpr (!kIsTransposed) {
      source_ += axis_->dilation;
    } else if (--past_source_ < 0) {
      --source_;
      past_source_ += axis_->stride;
    }
    return read;
  }

 private:
  const WindowAxis* axis_;
  int64_t source_;
  int64_t past_source_ = 0;  // Transposed, only one tap in each stride meets a position.
};

// Calls `visit(pixel of x, or kPadding)` for each tap of a pixel of y. Pixels count across a batch.
template <bool kIsTransposed, class Visitor>
HWY_INLINE void ForEachTap(const Window& window, int64_t pixel, const Visitor& visit) {
  constexpr auto kOfX = kIsTransposed ? &WindowAxis::output : &WindowAxis::input;
  constexpr auto kOfY = kIsTransposed ? &WindowAxis::input : &WindowAxis::output;
  const WindowAxis& rows = window.axes[1];
  const WindowAxis& columns = window.axes[2];
  const TapCursor<kIsTransposed> left(columns, TakeSmallDigit(pixel, columns.*kOfY));
  TapCursor<kIsTransposed> down(rows, TakeSmallDigit(pixel, rows.*kOfY));
  for (int64_t i = 0; i < rows.kernel; ++i) {
    const int64_t row = down.Next();
    const int64_t start = ((pixel * (rows.*kOfX)) + row) * (columns.*kOfX);
    TapCursor<kIsTransposed> across = left;
    for (int64_t j = 0; j < columns.kernel; ++j) {
      const int64_t column = across.Next();
      visit(row == kPadding || column == kPadding ? kPadding : start + column);
    }
  }
}

// Each group is a product of patches, [pixels, depth], and weights, [depth, outputs]. The weights
// are packed as [groups, panels, depth / 2, kPanelWidth, 2].
struct Product {
  explicit Product(const ConvGeometry& g)
      : taps(g.window.Volume(&WindowAxis::kernel)),
        inputs((g.is_transposed ? g.out_channels : g.in_channels) / g.groups),
        outputs(g.y_channels() / g.groups),
        depth(((taps * inputs) + 1) / 2 * 2),
        panels((outputs + kPanelWidth - 1) / kPanelWidth) {}

  int64_t panel_size() const { return depth * kPanelWidth; }

  int64_t taps, inputs, outputs, depth, panels;
};

void PackPanels(const Int8ConvPlan& p, const Product& m, int16_t* pack) {
  const ConvGeometry& g = p.geometry;
  std::fill_n(pack, g.groups * m.panels * m.panel_size(), 0);
  const int64_t tap_step = g.is_transposed ? m.outputs : m.inputs;
  const int64_t input_step = g.is_transposed ? m.taps * m.outputs : 1;
  const int64_t output_step = g.is_transposed ? 1 : m.taps * m.inputs;
  for (int64_t channel = 0; channel < g.y_channels(); ++channel) {
    const int64_t output = channel % m.outputs;
    const int64_t panel = (channel / m.outputs * m.panels) + (output / kPanelWidth);
    int16_t* column = pack + (panel * m.panel_size()) + (output % kPanelWidth * 2);
    for (int64_t tap = 0, k = 0; tap < m.taps; ++tap) {
      const uint8_t* weights = p.filter + (channel * output_step) + (tap * tap_step);
      for (int64_t input = 0; input < m.inputs; ++input, ++k) {
        column[(k / 2 * 2 * kPanelWidth) + (k % 2)] =
            static_cast<int16_t>(weights[input * input_step] - p.filter_zero_point);
      }
    }
  }
}

constexpr hn::CappedTag<int16_t, 16> kShorts;
constexpr int64_t kShortLanes = hn::MaxLanes(kShorts);

// Writes the patches of `height` pixels, and up to kShortLanes values of no meaning after each.
void GatherPatches(const Int8ConvPlan& p, const Product& m, int64_t first_pixel, int64_t height,
                   int64_t group, int16_t* patches) {
  const ConvGeometry& g = p.geometry;
  const int64_t inputs = m.inputs;
  const int64_t pitch = inputs * g.groups;
  const int64_t last_safe_start = p.x_count - inputs - kShortLanes;
  const auto zero_point = hn::Set(kShorts, static_cast<int16_t>(p.x_zero_point));
  const hn::Rebind<uint8_t, decltype(kShorts)> bytes;
  const uint8_t* x = p.x;
  int16_t* next = nullptr;
  const auto append = [&](int64_t pixel) C2B_SIMD {
    const int64_t start = (pixel * pitch) + (group * inputs);
    if (pixel == kPadding) {
      hn::StoreU(hn::Zero(kShorts), kShorts, next);
      if (inputs > kShortLanes) std::fill(next + kShortLanes, next + inputs, 0);
    } else if (start <= last_safe_start) {
      for (int64_t i = 0; i < inputs; i += kShortLanes) {
        const auto values = hn::PromoteTo(kShorts, hn::LoadU(bytes, x + start + i));
        hn::StoreU(hn::Sub(values, zero_point), kShorts, next + i);
      }
    } else {
      for (int64_t i = 0; i < inputs; ++i)
        next[i] = static_cast<int16_t>(x[start + i] - p.x_zero_point);
    }
    next += inputs;
  };
  const bool is_pointwise = g.is_pointwise();
  for (int64_t row = 0; row < height; ++row) {
    next = patches + (row * m.depth);
    if (is_pointwise) {
      append(first_pixel + row);
    } else if (g.is_transposed) {
      ForEachTap<true>(g.window, first_pixel + row, append);
    } else {
      ForEachTap<false>(g.window, first_pixel + row, append);
    }
  }
}

// One panel, and the columns of y that it makes.
struct Panel {
  const int16_t* weights;
  const int32_t* bias;
  int64_t depth, width, y_pitch;
  Requantization requantization;
};

HWY_INLINE IntVector LoadPairs(const int16_t* from) {
  return hn::LoadU(kInts, reinterpret_cast<const int32_t*>(from));
}

template <int kRows, int kVectors>
HWY_INLINE void MultiplyTile(const Panel& panel, const int16_t* patches, uint8_t* y) {
  std::array<IntVector, kRows * kVectors> sums;
  C2B_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i)
    sums[i] = hn::LoadU(kInts, panel.bias + (i % kVectors * kLanes));
  for (int64_t k = 0; k < panel.depth; k += 2) {
    C2B_UNROLL
    for (int row = 0; row < kRows; ++row) {
      int32_t pair = 0;
      std::memcpy(&pair, patches + (row * panel.depth) + k, sizeof(pair));
      C2B_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const IntVector weights = LoadPairs(panel.weights + (k * kPanelWidth) + (2 * v * kLanes));
        IntVector& sum = sums[(row * kVectors) + v];
        sum = hn::Add(sum, DotPairs(SplatInt(pair), weights));
      }
    }
  }
  C2B_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int64_t column = i % kVectors * kLanes;
    if (column >= panel.width) continue;
    StoreBytes(Requantize(sums[i], panel.requantization),
               y + (i / kVectors * panel.y_pitch) + column, panel.width - column);
  }
}

// `panel` is a copy so that the compiler knows that no store of a byte changes it.
template <int kVectors>
HWY_NOINLINE void MultiplyBlock(Panel panel, const int16_t* patches, int64_t height, uint8_t* y) {
  constexpr int kRows = kLanes == 1 ? 1 : std::max<int>(4, kLanes / 2);
  int64_t row = 0;
  for (; row + kRows <= height; row += kRows)
    MultiplyTile<kRows, kVectors>(panel, patches + (row * panel.depth), y + (row * panel.y_pitch));
  for (; row < height; ++row)
    MultiplyTile<1, kVectors>(panel, patches + (row * panel.depth), y + (row * panel.y_pitch));
}

// Does items of [blocks of pixels, groups, panels], so that threads can share even one block.
void MultiplyItems(const Int8ConvPlan& p, const Product& m, const int16_t* pack,
                   const int32_t* bias, int64_t begin, int64_t end) {
  const ConvGeometry& g = p.geometry;
  const int64_t pixels = g.batch * g.y_pixels();
  const Scratch<int16_t> patches((std::min(kBlockHeight, pixels) * m.depth) + kShortLanes);
  for (int64_t item = begin; item < end; ++item) {
    int64_t block = item;
    const int64_t panel = TakeSmallDigit(block, m.panels);
    const int64_t group = TakeSmallDigit(block, g.groups);
    const int64_t first_pixel = block * kBlockHeight;
    const int64_t height = std::min(kBlockHeight, pixels - first_pixel);
    if (item == begin || panel == 0)
      GatherPatches(p, m, first_pixel, height, group, patches.data());
    const int64_t channel = (group * m.outputs) + (panel * kPanelWidth);
    const int64_t width = m.outputs - (panel * kPanelWidth);
    const auto multiply = width <= kLanes ? MultiplyBlock<1> : MultiplyBlock<kPanelWidth / kLanes>;
    multiply({.weights = pack + (((group * m.panels) + panel) * m.panel_size()),
              .bias = bias + channel,
              .depth = m.depth,
              .width = width,
              .y_pitch = g.y_channels(),
              .requantization = p.requantization},
             patches.data(), height, p.y + (first_pixel * g.y_channels()) + channel);
  }
}

// As [taps, channels, 2], where the second of each pair is zero.
void PackDepthwise(const Int8ConvPlan& p, int64_t taps, int16_t* pack) {
  const int64_t channels = p.geometry.groups;
  std::fill_n(pack, 2 * ((taps * channels) + kLanes), 0);
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t c = 0; c < channels; ++c, pack += 2)
      *pack = static_cast<int16_t>(p.filter[(c * taps) + tap] - p.filter_zero_point);
  }
}

void DepthwisePixels(const Int8ConvPlan& p, const int16_t* pack, const int32_t* bias, int64_t begin,
                     int64_t end) {
  struct Tap {
    const uint8_t* pixel;
    const int16_t* weights;
  };
  const int64_t channels = p.geometry.groups;
  const Requantization requantization = p.requantization;
  const IntVector zero_point = SplatInt(p.x_zero_point);
  const Scratch<Tap> taps(p.geometry.window.Volume(&WindowAxis::kernel));
  for (int64_t pixel = begin; pixel < end; ++pixel) {
    Tap* last = taps.data();
    const int16_t* weights = pack;
    ForEachTap<false>(p.geometry.window, pixel, [&](int64_t source) C2B_SIMD {
      if (source != kPadding) *last++ = {p.x + (source * channels), weights};
      weights += 2 * channels;
    });
    uint8_t* y = p.y + (pixel * channels);
    SumOverTaps<Tap>(
        {taps.data(), last}, 0, channels,
        [&](const Tap& tap, IntVector x, int64_t c)
            C2B_SIMD { return DotPairs(hn::Sub(x, zero_point), LoadPairs(tap.weights + (2 * c))); },
        [&](IntVector sum, int64_t c, int64_t count) C2B_SIMD {
          const IntVector biased = hn::Add(sum, hn::LoadU(kInts, bias + c));
          StoreBytes(Requantize(biased, requantization), y + c, count);
        });
  }
}

void Convolve(const Int8ConvPlan& p, PackedWeights& packed, const std::string& format) {
  const ConvGeometry& g = p.geometry;
  const Product m(g);
  const int64_t pixels = g.batch * g.y_pixels();
  const PackedWeights::Source filter(p.filter, g.out_channels * g.depth(), p.filter_stamp);
  // With room to load whole vectors from any channel.
  const Scratch<int32_t> bias(g.y_channels() + kPanelWidth);
  std::fill_n(bias.data(), g.y_channels() + kPanelWidth, 0);
  if (p.bias != nullptr) std::copy_n(p.bias, g.y_channels(), bias.data());

  if (m.inputs == 1 && m.outputs == 1 && !g.is_transposed) {
    const auto* pack = packed.Get<int16_t>(filter, format, 2 * ((m.taps * g.groups) + kLanes),
                                           [&](int16_t* to) { PackDepthwise(p, m.taps, to); });
    ParallelFor(pixels, GrainFor(m.taps * g.groups / 2), [&](int64_t begin, int64_t end) {
      DepthwisePixels(p, pack, bias.data(), begin, end);
    });
  } else {
    const auto* pack = packed.Get<int16_t>(filter, format, g.groups * m.panels * m.panel_size(),
                                           [&](int16_t* to) { PackPanels(p, m, to); });
    const int64_t blocks = (pixels + kBlockHeight - 1) / kBlockHeight;
    ParallelFor(
        blocks * g.groups * m.panels, GrainFor(std::min(pixels, kBlockHeight) * m.depth),
        [&](int64_t begin, int64_t end) { MultiplyItems(p, m, pack, bias.data(), begin, end); });
  }
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(Convolve);

void Int8Convolution::Run(const Int8ConvPlan& plan) {
  const ConvGeometry& g = plan.geometry;
  const decltype(packed_for_) wanted{g.is_transposed, g.groups,  g.in_channels,
                                     g.out_channels,  g.depth(), plan.filter_zero_point};
  if (wanted != packed_for_) {
    format_ = Format("int8 {}", IntArrayRef(wanted));
    packed_for_ = wanted;
  }
  HWY_DYNAMIC_DISPATCH(Convolve)(plan, filter_, format_);
}

}  // namespace c2bridge::cpu
#endif
