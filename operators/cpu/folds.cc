#include "c2bridge/operators/cpu/folds.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/folds.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

// Folded(), for whole vectors.
template <Fold kFold, class T, int64_t kMostLanes = kLanes>
struct VectorFold {
  using Tag = hn::CappedTag<T, kMostLanes>;
  using Values = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int64_t kWidth = hn::MaxLanes(kTag);

  static HWY_INLINE Values Step(Values total, Values x, Values centre) {
    if constexpr (kFold == Fold::kSum) {
      return hn::Add(total, x);
    } else if constexpr (kFold == Fold::kAbsoluteSum) {
      return hn::Add(total, hn::Abs(x));
    } else if constexpr (kFold == Fold::kSquareSum) {
      return hn::MulAdd(hn::Sub(x, centre), hn::Sub(x, centre), total);
    } else {
      const auto wins = kFold == Fold::kMax ? hn::Gt(x, total) : hn::Lt(x, total);
      return hn::IfThenElse(hn::Eq(x, x), hn::IfThenElse(wins, x, total), x);
    }
  }

  // Of at least kWidth adjacent terms. A term may count twice, so the last vectors overlap.
  static HWY_INLINE T ExtremeOfRun(int64_t count, const T* x) {
    Values even = hn::LoadU(kTag, x), odd = hn::LoadU(kTag, x + count - kWidth);
    auto are_numbers = hn::And(hn::Eq(even, even), hn::Eq(odd, odd));
    for (int64_t i = kWidth; i + kWidth < count; i += 2 * kWidth) {
      const Values u = hn::LoadU(kTag, x + i);
      const Values v = hn::LoadU(kTag, x + std::min(i + kWidth, count - kWidth));
      even = kFold == Fold::kMax ? hn::Max(even, u) : hn::Min(even, u);
      odd = kFold == Fold::kMax ? hn::Max(odd, v) : hn::Min(odd, v);
      are_numbers = hn::And(are_numbers, hn::And(hn::Eq(u, u), hn::Eq(v, v)));
    }
    if (!hn::AllTrue(kTag, are_numbers)) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(kFold == Fold::kMax ? hn::MaxOfLanes(kTag, hn::Max(even, odd))
                                           : hn::MinOfLanes(kTag, hn::Min(even, odd)));
  }

  // Of a multiple of kWidth adjacent terms. Four totals hide the latency of a step.
  static HWY_INLINE T SumOfRun(int64_t count, const T* x, T centre) {
    const Values about = hn::Set(kTag, centre);
    Values a = hn::Zero(kTag), b = a, c = a, d = a;
    int64_t i = 0;
    for (; i + (4 * kWidth) <= count; i += 4 * kWidth) {
      a = Step(a, hn::LoadU(kTag, x + i), about);
      b = Step(b, hn::LoadU(kTag, x + i + kWidth), about);
      c = Step(c, hn::LoadU(kTag, x + i + (2 * kWidth)), about);
      d = Step(d, hn::LoadU(kTag, x + i + (3 * kWidth)), about);
    }
    for (; i < count; i += kWidth) a = Step(a, hn::LoadU(kTag, x + i), about);
    return hn::GetLane(hn::SumOfLanes(kTag, hn::Add(hn::Add(a, b), hn::Add(c, d))));
  }

  static void AlongRuns(const Strip& s, const T* x, const T* centres, T* totals) {
    constexpr bool kIsSum = Joining(kFold) == Fold::kSum;
    const int64_t results = s.results, terms = s.terms, stride = s.result_stride;
    const int64_t whole = kIsSum || terms < kWidth ? terms / kWidth * kWidth : terms;
    for (int64_t i = 0; i < results; ++i) {
      const T* run = x + (i * stride);
      const T centre = centres != nullptr ? centres[i] : 0;
      T total = totals[i];
      if (whole > 0) {
        total = Folded(Joining(kFold), total,
                       kIsSum ? SumOfRun(whole, run, centre) : ExtremeOfRun(whole, run));
      }
      for (int64_t t = whole; t < terms; ++t) total = Folded(kFold, total, run[t], centre);
      totals[i] = total;
    }
  }

  // Folds `rows` terms into whole vectors of the results from `i` on, and returns where they end.
  static HWY_INLINE int64_t OfColumns(int64_t i, int64_t results, int64_t rows, int64_t stride,
                                      const T* x, const T* centres, T* totals) {
    for (; i + kWidth <= results; i += kWidth) {
      const Values about = centres != nullptr ? hn::LoadU(kTag, centres + i) : hn::Zero(kTag);
      Values total = hn::LoadU(kTag, totals + i);
      for (int64_t t = 0; t < rows; ++t)
        total = Step(total, hn::LoadU(kTag, x + (t * stride) + i), about);
      hn::StoreU(total, kTag, totals + i);
    }
    return i;
  }

  // A few rows at a time, so that memory is read in order but totals are seldom stored.
  static void AcrossRuns(const Strip& s, const T* x, const T* centres, T* totals) {
    using Narrow = VectorFold<kFold, T, 16 / sizeof(T)>;
    constexpr int64_t kRows = 8;
    const int64_t results = s.results, stride = s.term_stride;
    for (int64_t first = 0; first < s.terms; first += kRows) {
      const int64_t rows = std::min(kRows, s.terms - first);
      const T* block = x + (first * stride);
      int64_t i = OfColumns(0, results, rows, stride, block, centres, totals);
      i = Narrow::OfColumns(i, results, rows, stride, block, centres, totals);
      for (; i < results; ++i) {
        const T centre = centres != nullptr ? centres[i] : 0;
        T total = totals[i];
        for (int64_t t = 0; t < rows; ++t)
          total = Folded(kFold, total, block[(t * stride) + i], centre);
        totals[i] = total;
      }
    }
  }

  static void Run(const Strip& s) {
    (s.term_stride == 1 ? AlongRuns : AcrossRuns)(
        s, static_cast<const T*>(s.x), static_cast<const T*>(s.centres), static_cast<T*>(s.totals));
  }
};

template <class T>
void FoldStripOf(const Strip& strip) {
  if (strip.fold == Fold::kMax) return VectorFold<Fold::kMax, T>::Run(strip);
  if (strip.fold == Fold::kMin) return VectorFold<Fold::kMin, T>::Run(strip);
  if constexpr (std::is_floating_point_v<T>) {
    if (strip.fold == Fold::kAbsoluteSum) return VectorFold<Fold::kAbsoluteSum, T>::Run(strip);
    if (strip.fold == Fold::kSquareSum) return VectorFold<Fold::kSquareSum, T>::Run(strip);
  }
  VectorFold<Fold::kSum, T>::Run(strip);
}

void FoldAnyStrip(const Strip& strip) {
  VisitType(ReducibleTypes{}, strip.type, [&]<class T> { FoldStripOf<T>(strip); });
}

// Adds a term for each lane, of which there may be just one.
template <PairTerm kTerm, class Tag>
HWY_INLINE hn::Vec<Tag> AddPairs(Tag tag, hn::Vec<Tag> total, const float* a, const float* b) {
  const auto u = hn::LoadU(tag, a), v = hn::LoadU(tag, b);
  if (kTerm == PairTerm::kProduct) return hn::MulAdd(u, v, total);
  if (kTerm == PairTerm::kAbsoluteDifference) return hn::Add(total, hn::Abs(hn::Sub(u, v)));
  return hn::MulAdd(hn::Sub(u, v), hn::Sub(u, v), total);
}

template <PairTerm kTerm>
HWY_INLINE float SumOfPairs(int64_t width, const float* a, const float* b) {
  Vector even = Splat(0), odd = Splat(0);
  int64_t i = 0;
  for (; i + (2 * kLanes) <= width; i += 2 * kLanes) {
    even = AddPairs<kTerm>(kFloats, even, a + i, b + i);
    odd = AddPairs<kTerm>(kFloats, odd, a + i + kLanes, b + i + kLanes);
  }
  for (; i + kLanes <= width; i += kLanes) even = AddPairs<kTerm>(kFloats, even, a + i, b + i);
  constexpr hn::CappedTag<float, 1> kOne;
  auto total = hn::Set(kOne, i > 0 ? SumOf(hn::Add(even, odd)) : 0);
  for (; i < width; ++i) total = AddPairs<kTerm>(kOne, total, a + i, b + i);
  return hn::GetLane(total);
}

void SumPairRows(PairTerm term, int64_t rows, int64_t width, const float* a, int64_t a_pitch,
                 const float* b, int64_t b_pitch, float* y) {
  using enum PairTerm;
  for (int64_t row = 0; row < rows; ++row) {
    const float *u = a + (row * a_pitch), *v = b + (row * b_pitch);
    if (term == kProduct) y[row] = SumOfPairs<kProduct>(width, u, v);
    if (term == kAbsoluteDifference) y[row] = SumOfPairs<kAbsoluteDifference>(width, u, v);
    if (term == kSquaredDifference) y[row] = SumOfPairs<kSquaredDifference>(width, u, v);
  }
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(FoldAnyStrip);
HWY_EXPORT(SumPairRows);

void FoldStrip(const Strip& strip) { HWY_DYNAMIC_DISPATCH(FoldAnyStrip)(strip); }

void SumPairs(PairTerm term, int64_t rows, int64_t width, const float* a, int64_t a_pitch,
              const float* b, int64_t b_pitch, float* y) {
  HWY_DYNAMIC_DISPATCH(SumPairRows)(term, rows, width, a, a_pitch, b, b_pitch, y);
}

}  // namespace c2bridge::cpu
#endif
