#include "c2bridge/operators/cpu/sample_sums.h"

#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/sample_sums.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

// kVectors vectors of one bin, of `count` channels each.
template <int kVectors>
HWY_INLINE void SumVectors(std::span<const BilinearSample> samples, float weight, const float* x,
                           int64_t x_pitch, int64_t count, float* y) {
  std::array<Vector, kVectors> sums;
  C2B_UNROLL for (Vector& sum : sums) sum = Splat(0);
  for (const BilinearSample& sample : samples) {
    C2B_UNROLL for (int corner = 0; corner < 4; ++corner) {
      const float* pixel = x + (sample.pixels[corner] * x_pitch);
      const Vector share = Splat(sample.weights[corner]);
      C2B_UNROLL for (int i = 0; i < kVectors; ++i) {
        sums[i] = hn::MulAdd(share, LoadUpTo(pixel + (i * kLanes), count), sums[i]);
      }
    }
  }
  C2B_UNROLL for (int i = 0; i < kVectors; ++i) {
    StoreUpTo(hn::Mul(sums[i], Splat(weight)), y + (i * kLanes), count);
  }
}

void SumBins(const BinSamples& bins, int64_t channels, const float* x, int64_t x_pitch, float* y) {
  constexpr int kVectors = 4;
  for (int64_t bin = 0; bin < bins.count; ++bin, y += channels) {
    const std::span samples(bins.samples + (bin * bins.per_bin), bins.per_bin);
    int64_t done = 0;
    for (; done + (kVectors * kLanes) <= channels; done += kVectors * kLanes)
      SumVectors<kVectors>(samples, bins.weight, x + done, x_pitch, kLanes, y + done);
    ForEachVector(channels - done, [&](int64_t i, int64_t count) C2B_SIMD {
      SumVectors<1>(samples, bins.weight, x + done + i, x_pitch, count, y + done + i);
    });
  }
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(SumBins);

void SumSamples(const BinSamples& bins, int64_t channels, const float* x, int64_t x_pitch,
                float* y) {
  HWY_DYNAMIC_DISPATCH(SumBins)(bins, channels, x, x_pitch, y);
}

}  // namespace c2bridge::cpu
#endif
