#include "c2bridge/operators/cpu/small_convolution.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/scratch.h"

namespace c2bridge::cpu {
namespace {

constexpr int64_t kPadding = -1;

// Where in one group's input a step of the filter reads for an output pixel.
int64_t SourceOf(const Window& window, int64_t step, int64_t pixel) {
  int64_t offset = 0;
  int64_t pitch = 1;
  for (const WindowAxis& axis : std::views::reverse(window.axes)) {
    const int64_t position = (TakeDigit(pixel, axis.output) * axis.stride) - axis.head +
                             (TakeDigit(step, axis.kernel) * axis.dilation);
    if (position < 0 || position >= axis.input) return kPadding;
    offset += position * pitch;
    pitch *= axis.input;
  }
  return (step * pitch) + offset;
}

class PatchProduct final : public ConvAlgorithm {
 public:
  explicit PatchProduct(const ConvGeometry& g)
      : rows_(g.out_channels / g.groups),
        pixels_(g.window.Volume(&WindowAxis::output)),
        depth_(g.depth()),
        image_size_(g.in_channels / g.groups * g.window.Volume(&WindowAxis::input)) {
    for (int64_t i = 0; i < depth_ * pixels_; ++i)
      sources_.push_back(SourceOf(g.window, i / pixels_, i % pixels_));
  }

  void Run(const ConvPlan& p, PackedWeights& /*packed*/) override {
    const ConvGeometry& g = p.geometry;
    const Scratch<float> patches(std::ssize(sources_));
    for (int64_t part = 0; part < g.batch * g.groups; ++part) {
      const float* filter = p.filter + (part % g.groups * rows_ * depth_);
      if (g.is_transposed) {
        Scatter(filter, p.x + (part * rows_ * pixels_), patches.data(), p.y + (part * image_size_));
      } else {
        Gather(filter, p.x + (part * image_size_), patches.data(), p.y + (part * rows_ * pixels_));
      }
    }
    FinishLayer(p);
  }

 private:
  void Gather(const float* filter, const float* x, float* patches, float* y) const {
    std::ranges::transform(sources_, patches,
                           [&](int64_t source) { return source == kPadding ? 0 : x[source]; });
    Gemm({.m = rows_, .n = pixels_, .k = depth_, .a = filter, .b = patches, .c = y});
  }

  void Scatter(const float* filter, const float* x, float* patches, float* y) const {
    Gemm({.m = depth_,
          .n = pixels_,
          .k = rows_,
          .a_is_transposed = true,
          .a = filter,
          .b = x,
          .c = patches});
    std::fill_n(y, image_size_, 0);
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i] != kPadding) y[sources_[i]] += patches[i];
    }
  }

  int64_t rows_, pixels_, depth_, image_size_;
  std::vector<int64_t> sources_;
};

}  // namespace

bool IsSmallConvolution(const ConvGeometry& g) {
  constexpr double kMaxPatchValues = 4096;
  constexpr double kMaxProducts = 32768;
  const double values = static_cast<double>(g.batch * g.window.Volume(&WindowAxis::output)) *
                        static_cast<double>(g.depth());
  return !g.channels_last && values * static_cast<double>(g.groups) <= kMaxPatchValues &&
         values * static_cast<double>(g.out_channels) <= kMaxProducts;
}

std::unique_ptr<ConvAlgorithm> SmallConvolution(const ConvGeometry& geometry) {
  return std::make_unique<PatchProduct>(geometry);
}

}  // namespace c2bridge::cpu
