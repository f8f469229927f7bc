#include "c2bridge/operators/cpu/upright_boxes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/upright_boxes.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

void TransformRegions(const BoxTransformPlan& p, int64_t begin, int64_t end) {
  for (int64_t region = begin; region < end; ++region) p.Transform(region, 0, p.classes);
}

#else

HWY_INLINE Vector Repeated(float a, float b, float c, float d) {
  alignas(16) const std::array values{a, b, c, d};
  return hn::LoadDup128(kFloats, values.data());
}

// Each four lanes are a box. The first two find its centre and the others half its size.
void TransformRegions(const BoxTransformPlan& p, int64_t begin, int64_t end) {
  const BoxCoder& coder = p.coder;
  const auto is_first_half = hn::Eq(Repeated(0, 0, 1, 1), Splat(0));
  const Vector weights = Repeated(p.weights[0], p.weights[1], p.weights[2], p.weights[3]);
  const Vector extra = Splat(coder.extra);
  for (int64_t region = begin; region < end; ++region) {
    const BoxTransformPlan::Source from = p.SourceOf(region);
    const float width = coder.Size(from.box, 0);
    const float height = coder.Size(from.box, 1);
    const Vector size = Repeated(width, height, width / 2, height / 2);
    const Vector centre = Repeated(coder.Centre(from.box, 0), coder.Centre(from.box, 1), 0, 0);
    const Vector limit = hn::Sub(Repeated(from.width, from.height, from.width, from.height), extra);
    const float* deltas = p.deltas + (region * p.classes * 4);
    float* y = p.y + (region * p.classes * 4);
    ForEachVector(p.classes * 4, [&](int64_t i, int64_t count) C2B_SIMD {
      const Vector delta = hn::Div(LoadUpTo(deltas + i, count), weights);
      const Vector growth = Exp(AtMost(delta, Splat(BoxCoder::kMaxLogGrowth)));
      const Vector own = hn::MulAdd(hn::IfThenElse(is_first_half, delta, growth), size, centre);
      const Vector other = hn::Shuffle1032(own);
      const Vector corners =
          hn::IfThenElse(is_first_half, hn::Sub(own, other), hn::Sub(hn::Add(own, other), extra));
      StoreUpTo(hn::Mul(AtLeast(AtMost(corners, limit), Splat(0)), Splat(from.rescale)), y + i,
                count);
    });
  }
}

#endif

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(TransformRegions);

void TransformUprightBoxes(const BoxTransformPlan& plan, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(TransformRegions)(plan, begin, end);
}

}  // namespace c2bridge::cpu
#endif
