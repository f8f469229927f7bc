#include "c2bridge/operators/cpu/bag_sum.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/bag_sum.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector LoadRow(const float* from, int64_t count) { return LoadUpTo(from, count); }

HWY_INLINE Vector LoadRow(const Half* from, int64_t count) {
  std::array<float, kLanes> lanes{};
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // Highway's emulation mistakes infinities and NaN.
  if (count >= kLanes) {
    const hn::Rebind<hwy::float16_t, Floats> halves;
    return hn::PromoteTo(kFloats, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
  }
#endif
  std::copy_n(from, count, lanes.begin());
  return Load(lanes.data());
}

template <class T>
void SumBagsOf(const EmbeddingBagPlan& plan, int64_t begin, int64_t end, int64_t next) {
  constexpr int64_t kRowsAhead = 8;
  constexpr int64_t kPerCacheLine = 64 / sizeof(T);
  const EmbeddingBagPlan p = plan;  // So that no store can change it.
  const auto row_at = [&](int64_t i) {
    return static_cast<const T*>(p.table) + (p.indices[i] * p.width);
  };
  for (int64_t bag = begin; bag < end; ++bag) {
    float* sum = p.y + (bag * p.width);
    std::fill_n(sum, p.width, 0);
    for (const int64_t last = next + p.lengths[bag]; next < last; ++next) {
      const T* upcoming = row_at(std::min(next + kRowsAhead, p.indices.size() - 1));
      for (int64_t i = 0; i < p.width; i += kPerCacheLine) __builtin_prefetch(upcoming + i);
      const T* row = row_at(next);
      ForEachVector(p.width, [&](int64_t i, int64_t count) C2B_SIMD {
        StoreUpTo(hn::Add(LoadUpTo(sum + i, count), LoadRow(row + i, count)), sum + i, count);
      });
    }
  }
}

void SumBagRange(const EmbeddingBagPlan& plan, int64_t begin, int64_t end, int64_t first_index) {
  (plan.is_half ? SumBagsOf<Half> : SumBagsOf<float>)(plan, begin, end, first_index);
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(SumBagRange);

void SumBags(const EmbeddingBagPlan& plan, int64_t begin, int64_t end, int64_t first_index) {
  HWY_DYNAMIC_DISPATCH(SumBagRange)(plan, begin, end, first_index);
}

}  // namespace c2bridge::cpu
#endif
