#include "c2bridge/operators/detection/box_transform.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/upright_boxes.h"

namespace c2bridge {

BoxCoder BoxCoder::Bind(bool bounds_angle, int64_t lowest_angle, int64_t highest_angle,
                        float clip_angle, bool legacy_plus_one) {
  return {.is_rotated = false,
          .bounds_angle = bounds_angle,
          .lowest_angle = static_cast<float>(lowest_angle),
          .highest_angle = static_cast<float>(highest_angle),
          .clip_angle = clip_angle,
          .extra = legacy_plus_one ? 1.0F : 0.0F};
}

BoxCoder BoxCoder::For(bool rotated) const {
  const float period = highest_angle - lowest_angle;
  C2B_CHECK(!rotated || !bounds_angle || (period > 0 && std::fmod(period, 180.0F) == 0),
            "the angle's bounds must be a positive multiple of 180 apart, not {}", period);
  BoxCoder coder = *this;
  coder.is_rotated = rotated;
  return coder;
}

namespace {

BoxTransformPlan PlanBoxTransform(const Tensor& rois, const Tensor& deltas, const Tensor& im_info,
                                  ArrayRef<float> weights, bool apply_scale, bool rotated,
                                  const BoxCoder& coder, Outputs out) {
  C2B_CHECK(weights.size() == 4, "expected 4 weights, not {}", weights.size());
  C2B_CHECK(im_info.dim() == 2 && im_info.size(1) == 3,
            "im_info must have a height, a width and a scale for each image, unlike {}", im_info);
  const Regions regions(rois, rotated, im_info.size(0));
  const int size = BoxSize(rotated);
  C2B_CHECK(regions.size() == 0 || rois.size(1) > size || regions.images() == 1,
            "with {} images, each region needs the index of its own", regions.images());
  C2B_CHECK(deltas.dim() == 2 && deltas.size(0) == regions.size() && deltas.size(1) % size == 0,
            "deltas must have {} and a multiple of {} columns, unlike {}",
            Counted(regions.size(), "row"), size, deltas);
  return {.coder = coder.For(rotated),
          .regions = regions,
          .classes = deltas.size(1) / size,
          .weights = {weights[0], weights[1], weights[2], weights[3]},
          .applies_scale = apply_scale,
          .deltas = deltas.read<float>(),
          .image_info = im_info.read<float>(),
          .y = out.Make<float>(0, deltas.shape()),
          .counts = out.Make<float>(1, {regions.images()})};
}

void BoxTransformCpu(const BoxTransformPlan& p, CPUContext& /*context*/) {
  p.regions.CheckImages();
  ParallelFor(p.regions.size(), GrainFor(4 * p.classes), [&](int64_t begin, int64_t end) {
    if (!p.coder.is_rotated) return cpu::TransformUprightBoxes(p, begin, end);
    const BoxTransformPlan local = p;  // So that no store can change it.
    for (int64_t region = begin; region < end; ++region) local.Transform(region, 0, local.classes);
  });
  if (p.counts == nullptr) return;
  std::fill_n(p.counts, p.regions.images(), 0);
  for (int64_t region = 0; region < p.regions.size(); ++region) ++p.counts[p.regions.image(region)];
}

const auto box_transform = Builtins().op(
    Format("BBoxTransform(Tensor rois, Tensor deltas, Tensor im_info, "
           "float[] weights=[1.0, 1.0, 1.0, 1.0], bool apply_scale=True, bool rotated=False, {}) "
           "-> (Tensor boxes, Tensor? batch_splits)",
           BoxCoder::kArguments),
    Options().plan<PlanBoxTransform>().kernel<BoxTransformCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
