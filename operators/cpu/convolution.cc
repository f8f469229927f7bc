#include "c2bridge/operators/cpu/convolution.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/onednn.h"
#include "c2bridge/operators/cpu/pointwise.h"
#include "c2bridge/operators/cpu/winograd.h"

namespace c2bridge::cpu {
namespace {

void FillWithBias(const ConvPlan& p) {
  const ChannelView view = p.geometry.y_view();
  for (int64_t plane = 0; plane < view.outer * view.channels; ++plane) {
    const float bias = p.bias != nullptr ? p.bias[plane % view.channels] : 0;
    std::fill_n(p.y + (plane * view.inner), view.inner,
                p.geometry.applies_relu ? std::max(bias, 0.0F) : bias);
  }
}

std::unique_ptr<ConvAlgorithm> ChooseAlgorithm(const ConvGeometry& geometry) {
  constexpr int64_t kFewPixels = 4;
  if (geometry.is_pointwise() && !geometry.channels_last && geometry.y_pixels() > kFewPixels) {
    return PointwiseConvolution();
  }
  if (WinogradPays(geometry)) return WinogradConvolution();
  return LibraryConvolution(geometry);
}

}  // namespace

void Convolution::Run(const ConvPlan& plan) {
  if (plan.x_is_empty) {
    FillWithBias(plan);
    return;
  }
  if (!algorithm_ || plan.geometry != geometry_ || NumThreads() != threads_) {
    algorithm_ = ChooseAlgorithm(plan.geometry);
    geometry_ = plan.geometry;
    threads_ = NumThreads();
  }
  algorithm_->Run(plan, packed_);
}

}  // namespace c2bridge::cpu
