#include "c2bridge/operators/cpu/pointwise.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/pointwise.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

// Output channels [first, end) of `width` pixels, whose inputs are in `panel`.
template <int kVectors>
HWY_NOINLINE void ConvolvePanel(const ConvPlan& p, int64_t first, int64_t end, const float* panel,
                                int64_t width, float* y) {
  const int64_t depth = p.geometry.in_channels;
  const int64_t pixels = p.geometry.y_pixels();
  const float floor = p.geometry.applies_relu ? 0 : -INFINITY;
  const float* bias = p.bias;
  MultiplyPanel<kVectors>(
      {p.filter, depth, 1}, first, end, panel, kPanelWidth, depth,
      [&](int64_t channel, int vector, Vector sum) C2B_SIMD {
        const Vector value = hn::Add(sum, Splat(bias != nullptr ? bias[channel] : 0));
        StoreUpTo(AtLeast(value, Splat(floor)), y + (channel * pixels) + (vector * kLanes),
                  width - (vector * kLanes));
      });
}

// Output channels [first, end) of a run of pixels in one image.
void ConvolveStrip(const ConvPlan& p, const float* x, float* y, int64_t width, int64_t first,
                   int64_t end) {
  const int64_t depth = p.geometry.in_channels;
  const int64_t pixels = p.geometry.y_pixels();
  const Scratch<float> panels(DivideUp(width, kPanelWidth) * kPanelWidth * depth);
  for (int64_t channel = 0; channel < depth; ++channel) {
    ForEachVector(width, [&](int64_t i, int64_t count) C2B_SIMD {
      Store(LoadUpTo(x + (channel * pixels) + i, count),
            &panels[((i / kPanelWidth * depth) + channel) * kPanelWidth] + (i % kPanelWidth));
    });
  }
  // A few rows of the filter stay in the cache for the whole strip, and write runs of y.
  constexpr int64_t kRowsAtOnce = 2 * kPanelRows;
  for (int64_t top = first; top < end; top += kRowsAtOnce) {
    for (int64_t left = 0; left < width; left += kPanelWidth) {
      (width - left > kLanes ? ConvolvePanel<kPanelVectors>
                             : ConvolvePanel<1>)(p, top, std::min(top + kRowsAtOnce, end),
                                                 &panels[left * depth], width - left, y + left);
    }
  }
}

void ConvolvePointwise(const ConvPlan& p) {
  const ConvGeometry& g = p.geometry;
  const int64_t pixels = g.y_pixels();
  // A strip's inputs fill about half of a core's L2 cache.
  constexpr int64_t kStripFloats = 64 << 10;
  constexpr int64_t kMaxPanels = 16;
  const int64_t panels = DivideUp(pixels, kPanelWidth);
  const int64_t strips = DivideUp(
      panels, std::clamp<int64_t>(kStripFloats / kPanelWidth / g.in_channels, 4, kMaxPanels));
  // Threads take equal runs of (strip, rows of the filter), so that few strips are shared out too.
  const int64_t row_tiles = DivideUp(g.out_channels, kPanelRows);
  ParallelFor(g.batch * strips * row_tiles, GrainFor(g.in_channels * pixels / strips),
              [&](int64_t begin, int64_t end) {
                for (int64_t strip = begin / row_tiles; strip * row_tiles < end; ++strip) {
                  const int64_t image = strip / strips;
                  const int64_t left = strip % strips * panels / strips * kPanelWidth;
                  const int64_t right =
                      std::min(((strip % strips) + 1) * panels / strips * kPanelWidth, pixels);
                  ConvolveStrip(p, p.x + (image * g.in_channels * pixels) + left,
                                p.y + (image * g.out_channels * pixels) + left, right - left,
                                std::max<int64_t>(begin - (strip * row_tiles), 0) * kPanelRows,
                                std::min((end - (strip * row_tiles)) * kPanelRows, g.out_channels));
                }
              });
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(ConvolvePointwise);

namespace {

class Pointwise final : public ConvAlgorithm {
 public:
  void Run(const ConvPlan& plan, PackedWeights& /*packed*/) override {
    HWY_DYNAMIC_DISPATCH(ConvolvePointwise)(plan);
  }
};

}  // namespace

std::unique_ptr<ConvAlgorithm> PointwiseConvolution() { return std::make_unique<Pointwise>(); }

}  // namespace c2bridge::cpu
#endif
