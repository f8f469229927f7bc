// oneDNN packs both operands on every call, which costs more than a small or thin product does.
// Those run here, straight from the operands.
#include "c2bridge/operators/cpu/gemm.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/cpu/onednn.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "c2bridge/operators/cpu/gemm.cc"
#include <hwy/foreach_target.h>

#include "c2bridge/operators/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace c2bridge::cpu::HWY_NAMESPACE {
namespace {

constexpr int kDotColumns = 4;

// For a transposed b: both operands run along k, so each result is a dot product.
template <int kRows>
HWY_INLINE void DotTile(const Product& p, int64_t row, int64_t column) {
  std::array<const float*, kDotColumns> b;
  std::array<std::array<Vector, kDotColumns>, kRows> sums;
  C2B_UNROLL for (int j = 0; j < kDotColumns; ++j) {
    b[j] = p.b + (std::min(column + j, p.n - 1) * p.k);
    C2B_UNROLL for (int i = 0; i < kRows; ++i) sums[i][j] = Splat(0);
  }
  ForEachVector(p.k, [&](int64_t k, int64_t count) C2B_SIMD {
    std::array<Vector, kRows> a;
    C2B_UNROLL for (int i = 0; i < kRows; ++i) a[i] = LoadUpTo(p.a + ((row + i) * p.k) + k, count);
    C2B_UNROLL for (int j = 0; j < kDotColumns; ++j) {
      const Vector weights = LoadUpTo(b[j] + k, count);
      C2B_UNROLL for (int i = 0; i < kRows; ++i) sums[i][j] = hn::MulAdd(a[i], weights, sums[i][j]);
    }
  });
  C2B_UNROLL for (int j = 0; j < kDotColumns; ++j) {
    if (column + j >= p.n) break;
    const float bias = p.bias != nullptr ? p.bias[column + j] : 0;
    C2B_UNROLL for (int i = 0; i < kRows; ++i) p.c[((row + i) * p.n) + column + j] =
        SumOf(sums[i][j]) + bias;
  }
}

// `begin` and `end` count groups of kDotColumns.
void DotColumns(const Product& product, int64_t begin, int64_t end) {
  const Product p = product;  // So that no store can change it.
  for (int64_t group = begin; group < end; ++group) {
    ForEachRowTile<3>(0, p.m, [&]<int kRows>(int64_t row) C2B_SIMD {
      DotTile<kRows>(p, row, group * kDotColumns);
    });
  }
}

// Adds multiples of b's rows, which are `pitch` apart and can be read in whole vectors.
void AddRows(const Product& product, const float* b, int64_t pitch) {
  const Product p = product;
  const Factors a = p.a_is_transposed ? Factors{p.a, 1, p.m} : Factors{p.a, p.k, 1};
  for (int64_t column = 0; column < p.n; column += kLanes) {
    const Vector bias = p.bias != nullptr ? LoadUpTo(p.bias + column, p.n - column) : Splat(0);
    MultiplyPanel<1>(a, 0, p.m, b + column, pitch, p.k,
                     [&](int64_t row, int /*vector*/, Vector sum) C2B_SIMD {
                       StoreUpTo(hn::Add(sum, bias), p.c + (row * p.n) + column, p.n - column);
                     });
  }
}

void SmallProduct(const Product& p) {
  if (!p.b_is_transposed && p.n % kLanes == 0) {
    AddRows(p, p.b, p.n);
    return;
  }
  const int64_t pitch = DivideUp(p.n, kLanes) * kLanes;
  const Scratch<float> b(p.k * pitch);
  std::fill_n(b.data(), p.k * pitch, 0);
  if (p.b_is_transposed) {
    Transpose(p.n, p.k, p.b, p.k, b.data(), pitch);
  } else {
    for (int64_t k = 0; k < p.k; ++k) std::copy_n(p.b + (k * p.n), p.n, &b[k * pitch]);
  }
  AddRows(p, b.data(), pitch);
}

void AnyProduct(const Product& p) {
  constexpr int64_t kFewRows = 12;
  constexpr double kSmall = 1 << 16;
  const bool is_dots = (p.b_is_transposed || p.n == 1) && (!p.a_is_transposed || p.m == 1);
  if (is_dots && p.m <= kFewRows && p.k >= 2 * kLanes) {
    ParallelFor(DivideUp(p.n, kDotColumns), GrainFor(p.m * p.k * kDotColumns),
                [&](int64_t begin, int64_t end) { DotColumns(p, begin, end); });
  } else if (static_cast<double>(p.m * p.n) * static_cast<double>(p.k) <= kSmall) {
    SmallProduct(p);
  } else {
    LibraryGemm(p);
  }
}

}  // namespace
}  // namespace c2bridge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace c2bridge::cpu {

HWY_EXPORT(AnyProduct);

void Gemm(const Product& product) { HWY_DYNAMIC_DISPATCH(AnyProduct)(product); }

}  // namespace c2bridge::cpu
#endif
