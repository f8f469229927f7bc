#include "c2bridge/operators/cpu/winograd.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/strided_copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/winograd.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

constexpr int kTaps = 3;
constexpr int kOutputs = 4;
constexpr int kSide = kOutputs + kTaps - 1;
constexpr int kPositions = kSide * kSide;

// Polynomials are evaluated at 0, +-kNear, +-kFar and infinity. These lose far fewer digits than
// the textbook's 1 and 2.
constexpr float kNear = 0.625;
constexpr float kFar = 1.5;
constexpr float kNear2 = kNear * kNear;
constexpr float kFar2 = kFar * kFar;

template <size_t kSize>
using Line = std::array<Vector, kSize>;

HWY_INLINE Vector Times(float factor, Vector x) { return hn::Mul(Splat(factor), x); }
HWY_INLINE Vector Plus(Vector x, float factor, Vector y) { return hn::MulAdd(Splat(factor), y, x); }

HWY_INLINE Line<kSide> Transform(const Line<kTaps>& filter) {
  const auto at = [&](float point, float other) C2B_SIMD {
    const float square = point * point;
    return Times(1 / (2 * square * (square - (other * other))),
                 Plus(Plus(filter[0], point, filter[1]), square, filter[2]));
  };
  return {Times(1 / (kNear2 * kFar2), filter[0]),
          at(kNear, kFar),
          at(-kNear, kFar),
          at(kFar, kNear),
          at(-kFar, kNear),
          filter[2]};
}

HWY_INLINE Line<kSide> Transform(const Line<kSide>& x) {
  const Vector near_even = Plus(x[4], -kFar2, x[2]);
  const Vector near_odd = Plus(x[3], -kFar2, x[1]);
  const Vector far_even = Plus(x[4], -kNear2, x[2]);
  const Vector far_odd = Plus(x[3], -kNear2, x[1]);
  return {Plus(Plus(x[4], -(kNear2 + kFar2), x[2]), kNear2 * kFar2, x[0]),
          Plus(near_even, kNear, near_odd),
          Plus(near_even, -kNear, near_odd),
          Plus(far_even, kFar, far_odd),
          Plus(far_even, -kFar, far_odd),
          Plus(Plus(x[5], -(kNear2 + kFar2), x[3]), kNear2 * kFar2, x[1])};
}

HWY_INLINE Line<kOutputs> Interpolate(const Line<kSide>& m) {
  const Vector near_even = hn::Add(m[1], m[2]);
  const Vector near_odd = hn::Sub(m[1], m[2]);
  const Vector far_even = hn::Add(m[3], m[4]);
  const Vector far_odd = hn::Sub(m[3], m[4]);
  return {hn::Add(hn::Add(m[0], near_even), far_even), Plus(Times(kNear, near_odd), kFar, far_odd),
          Plus(Times(kNear2, near_even), kFar2, far_even),
          Plus(Plus(m[5], kNear2 * kNear, near_odd), kFar2 * kFar, far_odd)};
}

// Applies `map` along the rows and then the columns of a square, given `load(row, column)`.
template <size_t kFrom, size_t kTo, class Map, class Loader, class Storer>
HWY_INLINE void MapSquare(const Map& map, const Loader& load, const Storer& store) {
  std::array<Line<kFrom>, kTo> columns;
  C2B_UNROLL for (size_t row = 0; row < kFrom; ++row) {
    Line<kFrom> line;
    C2B_UNROLL for (size_t column = 0; column < kFrom; ++column) line[column] = load(row, column);
    const Line<kTo> mapped = map(line);
    C2B_UNROLL for (size_t column = 0; column < kTo; ++column) columns[column][row] =
        mapped[column];
  }
  C2B_UNROLL for (size_t column = 0; column < kTo; ++column) {
    const Line<kTo> mapped = map(columns[column]);
    C2B_UNROLL for (size_t row = 0; row < kTo; ++row) store(row, column, mapped[row]);
  }
}

// The pack is [panel of output channels][position][input channel][kPanelWidth].
void PackFilter(const ConvPlan& p, float* pack) {
  const int64_t channels = p.geometry.in_channels;
  const int64_t outputs = p.geometry.out_channels;
  const int64_t channel_step = p.geometry.channels_last ? 1 : kTaps * kTaps;
  const int64_t tap_step = p.geometry.channels_last ? channels : 1;
  ParallelFor(DivideUp(outputs, kPanelWidth), 1, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t item = begin * channels * kPanelVectors; item < end * channels * kPanelVectors;
         ++item) {
      const int64_t panel = item / kPanelVectors / channels;
      const int64_t channel = item / kPanelVectors % channels;
      const int64_t lane = item % kPanelVectors * kLanes;
      const int64_t first = (panel * kPanelWidth) + lane;
      std::array<std::array<float, kLanes>, kTaps * kTaps> taps{};
      for (int64_t output = first; output < std::min(first + kLanes, outputs); ++output) {
        const float* filter =
            p.filter + (output * channels * kTaps * kTaps) + (channel * channel_step);
        for (int tap = 0; tap < kTaps * kTaps; ++tap)
          taps[tap][output - first] = filter[tap * tap_step];
      }
      MapSquare<kTaps, kSide>(
          [](const Line<kTaps>& line) C2B_SIMD { return Transform(line); },
          [&](size_t row, size_t column)
              C2B_SIMD { return Load(taps[(row * kTaps) + column].data()); },
          [&](int64_t row, int64_t column, Vector values) C2B_SIMD {
            Store(values,
                  pack +
                      (((((panel * kPositions) + (row * kSide) + column) * channels) + channel) *
                       kPanelWidth) +
                      lane);
          });
    }
  });
}

// A run of tiles, on images with channels last.
class TileBlock {
 public:
  static int64_t TileCount(const ConvGeometry& g) {
    return g.batch * DivideUp(g.window.axes[1].output, kOutputs) *
           DivideUp(g.window.axes[2].output, kOutputs);
  }

  TileBlock(const ConvPlan& plan, int64_t first, int64_t count)
      : p_(plan),
        first_(first),
        count_(count),
        tile_pitch_(DivideUp(plan.geometry.in_channels, kLanes) * kLanes),
        position_pitch_((count * tile_pitch_) + kCacheLineFloats),
        inputs_(kPositions * position_pitch_) {}

  // On all threads, unless they each have a block.
  void Run() const {
    ParallelFor(count_, 2, [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) TransformTile(tile);
    });
    ParallelFor(DivideUp(p_.geometry.out_channels, kPanelWidth), 1,
                [&](int64_t begin, int64_t end) {
                  const Scratch<float> products(count_ * kPositions * kPanelWidth);
                  for (int64_t panel = begin; panel < end; ++panel) {
                    Multiply(panel, products.data());
                    for (int64_t tile = 0; tile < count_; ++tile)
                      FinishTile(tile, panel, &products[tile * kPositions * kPanelWidth]);
                  }
                });
  }

 private:
  // Keeps the positions of one tile out of each other's cache sets.
  static constexpr int64_t kCacheLineFloats = 16;

  struct Corner {
    int64_t image, top, left;
  };

  Corner CornerOf(int64_t tile) const {
    int64_t image = first_ + tile;
    const int64_t left =
        TakeDigit(image, DivideUp(p_.geometry.window.axes[2].output, kOutputs)) * kOutputs;
    const int64_t top =
        TakeDigit(image, DivideUp(p_.geometry.window.axes[1].output, kOutputs)) * kOutputs;
    return {image, top, left};
  }

  HWY_NOINLINE void TransformTile(int64_t tile) const {
    const WindowAxis& down = p_.geometry.window.axes[1];
    const WindowAxis& across = p_.geometry.window.axes[2];
    const int64_t channels = p_.geometry.in_channels;
    const Corner corner = CornerOf(tile);
    std::array<const float*, kPositions> pixels;  // Null in the padding.
    for (int i = 0; i < kPositions; ++i) {
      const int64_t y = corner.top - down.head + (i / kSide);
      const int64_t x = corner.left - across.head + (i % kSide);
      const bool is_inside = y >= 0 && y < down.input && x >= 0 && x < across.input;
      pixels[i] = is_inside
                      ? p_.x + (((((corner.image * down.input) + y) * across.input) + x) * channels)
                      : nullptr;
    }
    float* const to = &inputs_[tile * tile_pitch_];
    const int64_t pitch = position_pitch_;
    ForEachVector(channels, [&](int64_t channel, int64_t count) C2B_SIMD {
      MapSquare<kSide, kSide>(
          [](const Line<kSide>& line) C2B_SIMD { return Transform(line); },
          [&](size_t row, size_t column) C2B_SIMD {
            const float* pixel = pixels[(row * kSide) + column];
            return pixel != nullptr ? LoadUpTo(pixel + channel, count) : Splat(0);
          },
          [&](int64_t row, int64_t column, Vector values)
              C2B_SIMD { Store(values, to + (((row * kSide) + column) * pitch) + channel); });
    });
  }

  // `products` is [tile][position][kPanelWidth].
  HWY_NOINLINE void Multiply(int64_t panel, float* products) const {
    const int64_t channels = p_.geometry.in_channels;
    for (int64_t position = 0; position < kPositions; ++position) {
      const float* filter =
          p_.filter + (((panel * kPositions) + position) * channels * kPanelWidth);
      MultiplyPanel<kPanelVectors>(
          {&inputs_[position * position_pitch_], tile_pitch_, 1}, 0, count_, filter, kPanelWidth,
          channels, [&](int64_t tile, int vector, Vector sum) C2B_SIMD {
            Store(sum,
                  products + (((tile * kPositions) + position) * kPanelWidth) + (vector * kLanes));
          });
    }
  }

  HWY_NOINLINE void FinishTile(int64_t tile, int64_t panel, const float* products) const {
    const int64_t height = p_.geometry.window.axes[1].output;
    const int64_t width = p_.geometry.window.axes[2].output;
    const int64_t channels = p_.geometry.out_channels;
    const Corner corner = CornerOf(tile);
    const int64_t first = panel * kPanelWidth;
    float* const y = p_.y +
                     (((((corner.image * height) + corner.top) * width) + corner.left) * channels) +
                     first;
    const Vector floor = Splat(p_.geometry.applies_relu ? 0 : -INFINITY);
    ForEachVector(std::min(channels - first, kPanelWidth), [&](int64_t lane,
                                                               int64_t count) C2B_SIMD {
      const Vector bias = p_.bias != nullptr ? LoadUpTo(p_.bias + first + lane, count) : Splat(0);
      MapSquare<kSide, kOutputs>(
          [](const Line<kSide>& line) C2B_SIMD { return Interpolate(line); },
          [&](size_t row, size_t column)
              C2B_SIMD { return Load(products + (((row * kSide) + column) * kPanelWidth) + lane); },
          [&](int64_t row, int64_t column, Vector values) C2B_SIMD {
            if (corner.top + row >= height || corner.left + column >= width) return;
            StoreUpTo(AtLeast(hn::Add(values, bias), floor),
                      y + (((row * width) + column) * channels) + lane, count);
          });
    });
  }

  const ConvPlan& p_;  // Its filter is the pack.
  int64_t first_, count_, tile_pitch_, position_pitch_;
  Scratch<float> inputs_;  // [position][tile][channel]
};

void ConvolveChannelsLast(const ConvPlan& p) {
  // Each block reads the whole pack, so a pack that outgrows the cache calls for larger blocks.
  constexpr int64_t kCachedPack = 128 * 128;
  const int64_t per_block =
      (p.geometry.in_channels * p.geometry.out_channels <= kCachedPack ? 4 : 9) * kPanelRows;
  const int64_t tiles = TileBlock::TileCount(p.geometry);
  const int64_t threads = NumThreads();
  int64_t blocks = DivideUp(tiles, per_block);
  const bool threads_take_blocks = blocks >= 2 * threads;
  if (threads_take_blocks) blocks = DivideUp(blocks, threads) * threads;
  // In whole register tiles.
  const auto start_of = [&](int64_t block) {
    return std::min(DivideUp(tiles, kPanelRows) * block / blocks * kPanelRows, tiles);
  };
  ParallelFor(blocks, threads_take_blocks ? 1 : blocks, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block)
      TileBlock(p, start_of(block), start_of(block + 1) - start_of(block)).Run();
  });
}

int64_t PackSize(const ConvGeometry& g) {
  return DivideUp(g.out_channels, kPanelWidth) * kPanelWidth * kPositions * g.in_channels;
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(PackSize);
HWY_EXPORT(PackFilter);
HWY_EXPORT(ConvolveChannelsLast);

namespace {

void TransposeEach(int64_t count, int64_t rows, int64_t columns, const float* x, float* y) {
  Walk<1> walk;
  walk.AddAxis(count, {rows * columns});
  walk.AddAxis(columns, {1});
  walk.AddAxis(rows, {columns});
  StridedCopy(c10::kFloat, walk, x, 0, y);
}

class Winograd final : public ConvAlgorithm {
 public:
  void Run(const ConvPlan& plan, PackedWeights& packed) override {
    const ConvGeometry& g = plan.geometry;
    if (format_.empty())
      format_ = Format("Winograd {}x{} {}", g.out_channels, g.in_channels, g.channels_last);
    ConvPlan inner = plan;
    inner.filter = packed.Get(FilterOf(plan), format_, HWY_DYNAMIC_DISPATCH(PackSize)(g),
                              [&](float* pack) { HWY_DYNAMIC_DISPATCH(PackFilter)(plan, pack); });
    if (g.channels_last) {
      HWY_DYNAMIC_DISPATCH(ConvolveChannelsLast)(inner);
      return;
    }
    const int64_t x_pixels = g.window.Volume(&WindowAxis::input);
    const Scratch<float> x(g.batch * x_pixels * g.in_channels);
    const Scratch<float> y(g.y_view().count());
    inner.x = x.data();
    inner.y = y.data();
    TransposeEach(g.batch, g.in_channels, x_pixels, plan.x, x.data());
    HWY_DYNAMIC_DISPATCH(ConvolveChannelsLast)(inner);
    TransposeEach(g.batch, g.y_pixels(), g.out_channels, y.data(), plan.y);
  }

 private:
  std::string format_;
};

}  // namespace

bool WinogradPays(const ConvGeometry& g) {
  constexpr int64_t kMinChannels = 16;
  constexpr int64_t kMinExtent = 6;
  constexpr int64_t kMinPixels = 100;
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= kMinExtent;
  };
  return !g.is_transposed && g.groups == 1 && g.window.rank == 2 && suits(g.window.axes[1]) &&
         suits(g.window.axes[2]) && std::min(g.in_channels, g.out_channels) >= kMinChannels &&
         g.batch * g.y_pixels() >= kMinPixels;
}

std::unique_ptr<ConvAlgorithm> WinogradConvolution() { return std::make_unique<Winograd>(); }

}  // namespace c2bridge::cpu
#endif
