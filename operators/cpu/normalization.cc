#include "c2bridge/operators/cpu/normalization.h"

#include <cmath>

#include "c2bridge/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/normalization.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

void SoftmaxRows(int64_t rows, int64_t columns, const float* x, float* y) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    Vector highest = Splat(-INFINITY);
    ForEachVector(columns, [&](int64_t i, int64_t count) C2B_SIMD {
      highest = hn::Max(highest, LoadUpTo(x + i, count, -INFINITY));
    });
    const Vector shift = Splat(MaxOf(highest));
    Vector total = Splat(0);
    ForEachVector(columns, [&](int64_t i, int64_t count) C2B_SIMD {
      const Vector weight = Exp(hn::Sub(LoadUpTo(x + i, count, -INFINITY), shift));
      total = hn::Add(total, weight);
      StoreUpTo(weight, y + i, count);
    });
    const Vector factor = Splat(1 / SumOf(total));
    ForEachVector(columns, [&](int64_t i, int64_t count) C2B_SIMD {
      StoreUpTo(hn::Mul(LoadUpTo(y + i, count), factor), y + i, count);
    });
  }
}

// x / scale^beta.
HWY_INLINE Vector Damped(Vector x, Vector scale, float beta) {
  constexpr float kUsualBeta = 0.75;
  if (beta == kUsualBeta) {
    const Vector root = hn::Sqrt(scale);
    return hn::Div(x, hn::Mul(root, hn::Sqrt(root)));
  }
  if (HWY_LIKELY(
          hn::AllTrue(kFloats, hn::And(hn::Gt(scale, Splat(0)), hn::Lt(scale, Splat(INFINITY)))))) {
    return hn::Mul(x, Exp(hn::Mul(Splat(-beta), hn::Log(kFloats, scale))));
  }
  std::array<float, kLanes> powers;
  Store(scale, powers.data());
  for (float& power : powers) power = std::pow(power, -beta);
  return hn::Mul(x, Load(powers.data()));
}

void LrnRun(const LrnPlan& plan, int64_t start, int64_t length, const float* window, int64_t size,
            int64_t stride) {
  const LrnPlan p = plan;  // So that no store can change it.
  ForEachVector(length, [&](int64_t i, int64_t count) C2B_SIMD {
    Vector squares = Splat(0);
    for (int64_t j = 0; j < size; ++j) {
      const Vector neighbour = LoadUpTo(window + i + (j * stride), count);
      squares = hn::MulAdd(neighbour, neighbour, squares);
    }
    const Vector scale = hn::MulAdd(squares, Splat(p.weight), Splat(p.bias));
    if (p.scale != nullptr) StoreUpTo(scale, p.scale + start + i, count);
    StoreUpTo(Damped(LoadUpTo(p.x + start + i, count), scale, p.beta), p.y + start + i, count);
  });
}

// A row is a plane of one channel or, with channels last, the channels of one pixel.
void ScaleRows(const ChannelView& view, int64_t begin, int64_t end, const float* x,
               const float* factors, const float* offsets, float* y) {
  const int64_t length = view.inner == 1 ? view.channels : view.inner;
  x += begin * length;
  y += begin * length;
  for (int64_t row = begin; row < end; ++row, x += length, y += length) {
    if (view.inner == 1) {
      ForEachVector(length, [&](int64_t i, int64_t count) C2B_SIMD {
        StoreUpTo(hn::MulAdd(LoadUpTo(x + i, count), LoadUpTo(factors + i, count),
                             LoadUpTo(offsets + i, count)),
                  y + i, count);
      });
    } else {
      const Vector factor = Splat(factors[row % view.channels]);
      const Vector offset = Splat(offsets[row % view.channels]);
      ForEachVector(length, [&](int64_t i, int64_t count) C2B_SIMD {
        StoreUpTo(hn::MulAdd(LoadUpTo(x + i, count), factor, offset), y + i, count);
      });
    }
  }
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(SoftmaxRows);
HWY_EXPORT(LrnRun);
HWY_EXPORT(ScaleRows);

void Softmax(int64_t rows, int64_t columns, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(SoftmaxRows)(rows, columns, x, y);
}

void Lrn(const LrnPlan& plan, int64_t start, int64_t count, const float* window, int64_t size,
         int64_t stride) {
  HWY_DYNAMIC_DISPATCH(LrnRun)(plan, start, count, window, size, stride);
}

void ScaleChannels(const ChannelView& view, const float* x, const float* factors,
                   const float* offsets, float* y) {
  if (view.count() == 0) return;
  const int64_t length = view.inner == 1 ? view.channels : view.inner;
  ParallelFor(view.count() / length, GrainFor(length), [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(ScaleRows)(view, begin, end, x, factors, offsets, y);
  });
}

}  // namespace c2bridge::cpu
#endif
