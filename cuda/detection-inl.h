// The kernels of detection nets whose shapes follow from shapes, one element at a time.
#pragma once

#include <cmath>

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/operators/detection/box_transform.h"
#include "c2bridge/operators/detection/layers.h"
#include "c2bridge/operators/detection/roi_align.h"
#include "c2bridge/operators/detection/roi_pool.h"

namespace c2bridge {

struct RoiAlignElement {
  RoiAlignPlan p;
  FaultFlag no_such_image, unusable;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t step = p.channels_last ? p.channels : 1;
    int64_t region = i;
    int64_t channel = TakeDigit(region, step);
    const int64_t column = TakeDigit(region, p.sampling.bins.columns);
    const int64_t row = TakeDigit(region, p.sampling.bins.rows);
    if (!p.channels_last) channel = TakeDigit(region, p.channels);
    if (!p.regions.CheckImage(region, no_such_image)) return;
    const SampleGrid grid(p.sampling, p.regions.box(region));
    if (!grid.is_usable()) return unusable.Raise(region, SampleGrid::kMaxSamples);

    const float* x = p.x + (p.regions.image(region) * p.channels * p.pixels()) +
                     (channel * (p.channels_last ? 1 : p.pixels()));
    float sum = 0;
    grid.ForEachSample(row, column, [&](const BilinearSample& at) { sum += at.Of(x, step); });
    p.y[i] = sum * grid.weight();
  }
};

template <class Backend>
void RunRoiAlign(const RoiAlignPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.regions.size() * p.channels * p.sampling.bins.count,
                   RoiAlignElement{p, FlagFor(Regions::kNoSuchImage, context),
                                   FlagFor(SampleGrid::kUnusable, context)},
                   context);
}

struct RoiPoolElement {
  RoiPoolPlan p;
  FaultFlag no_such_image;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t region = i;
    const int64_t bin = TakeDigit(region, p.bins.count);
    const int64_t channel = TakeDigit(region, p.y_channels);
    if (!p.regions.CheckImage(region, no_such_image)) return;
    const float* box = p.regions.box(region);
    p.Pool(p.regions.image(region), channel, bin, p.Range(box, 1, bin / p.bins.columns),
           p.Range(box, 0, bin % p.bins.columns), i);
  }
};

template <class Backend>
void RunRoiPool(const RoiPoolPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.regions.size() * p.y_channels * p.bins.count,
                   RoiPoolElement{p, FlagFor(Regions::kNoSuchImage, context)}, context);
}

struct BoxTransformElement {
  BoxTransformPlan p;
  FaultFlag no_such_image;

  C2B_HOST_DEVICE void operator()(int64_t region) const {
    const int64_t label = TakeDigit(region, p.classes);
    if (p.regions.CheckImage(region, no_such_image)) p.Transform(region, label, label + 1);
  }
};

struct RegionCountElement {
  Regions regions;
  float* counts;

  C2B_HOST_DEVICE void operator()(int64_t image) const {
    int64_t count = 0;
    for (int64_t i = 0; i < regions.size(); ++i) count += regions.image(i) == image;
    counts[image] = static_cast<float>(count);
  }
};

template <class Backend>
void RunBoxTransform(const BoxTransformPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.regions.size() * p.classes,
                   BoxTransformElement{p, FlagFor(Regions::kNoSuchImage, context)}, context);
  if (p.counts != nullptr)
    Backend::ForEach(p.regions.images(), RegionCountElement{p.regions, p.counts}, context);
}

struct AffineChannelElement {
  AffineChannelPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t channel = i / p.view.inner % p.view.channels;
    p.y[i] = (p.x[i] * p.scale[channel]) + p.bias[channel];
  }
};

template <class Backend>
void RunAffineChannel(const AffineChannelPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.view.count(), AffineChannelElement{p}, context);
}

// All the classes of one group at one pixel.
struct GroupSoftmaxElement {
  GroupSoftmaxPlan p;

  C2B_HOST_DEVICE void operator()(int64_t group) const {
    const int64_t step = p.view.inner;
    const int64_t pixel = TakeDigit(group, step);
    const int64_t begin = (group * p.view.channels * step) + pixel;
    const int64_t end = begin + (p.view.channels * step);
    float highest = p.x[begin];
    for (int64_t i = begin; i < end; i += step) highest = fmaxf(highest, p.x[i]);
    float sum = 0;
    for (int64_t i = begin; i < end; i += step) sum += expf(p.x[i] - highest);
    for (int64_t i = begin; i < end; i += step) p.y[i] = expf(p.x[i] - highest) / sum;
  }
};

template <class Backend>
void RunGroupSoftmax(const GroupSoftmaxPlan& p, typename Backend::Context& context) {
  Backend::ForEach(p.view.outer * p.view.inner, GroupSoftmaxElement{p}, context);
}

template <class Backend>
Builtins RegisterDetectionKernels() {
  constexpr DeviceType kDevice = Backend::kDevice;
  return Builtins()
      .template kernel<RunRoiAlign<Backend>>(kDevice, {"RoIAlign", "RoIAlignRotated"})
      .template kernel<RunRoiPool<Backend>>(kDevice, {"RoIPool", "RoIPoolF", "PSRoIPool"})
      .template kernel<RunBoxTransform<Backend>>(kDevice, {"BBoxTransform"})
      .template kernel<RunAffineChannel<Backend>>(kDevice, {"AffineChannel"})
      .template kernel<RunGroupSoftmax<Backend>>(kDevice, {"GroupSpatialSoftmax"});
}

}  // namespace c2bridge
