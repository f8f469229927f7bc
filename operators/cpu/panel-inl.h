// The inner loop of our own matrix products. Highway includes this once for each instruction set.
#if defined(C2BRIDGE_OPERATORS_CPU_PANEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef C2BRIDGE_OPERATORS_CPU_PANEL_INL_H_
#undef C2BRIDGE_OPERATORS_CPU_PANEL_INL_H_
#else
#define C2BRIDGE_OPERATORS_CPU_PANEL_INL_H_
#endif

#include "c2bridge/operators/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {

// Six rows of two vectors fill AVX2's registers, and hide the latency of a multiply-add.
constexpr int kPanelRows = 6;
constexpr int kPanelVectors = 2;
constexpr int64_t kPanelWidth = kPanelVectors * kLanes;

constexpr int64_t DivideUp(int64_t count, int64_t size) { return (count + size - 1) / size; }

// Calls `tile.template operator()<rows>(first)` for tiles of at most kMaxRows that cover [first,
// end).
template <int kMaxRows, class Tile>
HWY_INLINE void ForEachRowTile(int64_t first, int64_t end, const Tile& tile) {
  for (; first + kMaxRows <= end; first += kMaxRows) tile.template operator()<kMaxRows>(first);
  if constexpr (kMaxRows > 1) ForEachRowTile<kMaxRows - 1>(first, end, tile);
}

// A matrix with any strides.
struct Factors {
  const float* data;
  int64_t row_step, step;
};

// Multiplies rows [first, end) of `a` by a panel of `depth` rows that are `pitch` apart and
// kVectors wide. Each part of the result goes to `finish(row, vector, values)`.
template <int kVectors, class Finish>
HWY_INLINE void MultiplyPanel(Factors a, int64_t first, int64_t end, const float* panel,
                              int64_t pitch, int64_t depth, const Finish& finish) {
  ForEachRowTile<kPanelRows>(first, end, [&]<int kRows>(int64_t row) C2B_SIMD {
    std::array<std::array<Vector, kVectors>, kRows> sums;
    C2B_UNROLL for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] =
        Splat(0);
    const float* factors = a.data + (row * a.row_step);
    const float* b = panel;
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; ++k, factors += a.step, b += pitch) {
      std::array<Vector, kVectors> values;
      C2B_UNROLL for (int j = 0; j < kVectors; ++j) values[j] = Load(b + (j * kLanes));
      C2B_UNROLL for (int i = 0; i < kRows; ++i) {
        const Vector factor = Splat(factors[i * a.row_step]);
        C2B_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] =
            hn::MulAdd(factor, values[j], sums[i][j]);
      }
    }
    C2B_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      finish(row + (i / kVectors), i % kVectors, sums[i / kVectors][i % kVectors]);
    }
  });
}

}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
