// The arithmetic of reductions, for one element at a time on any device.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "c2bridge/core/macros.h"
#include "c2bridge/core/scalar_type.h"

namespace c2bridge {

using ReducibleTypes = TypeList<float, double, int32_t, int64_t>;

// Integers take only the first three, and their sums wrap around. Every fold keeps NaN.
enum class Fold : uint8_t { kSum, kMax, kMin, kAbsoluteSum, kSquareSum };

// The fold that joins partial results of `fold`.
C2B_HOST_DEVICE constexpr Fold Joining(Fold fold) {
  return fold == Fold::kMax || fold == Fold::kMin ? fold : Fold::kSum;
}

template <class T>
C2B_HOST_DEVICE T IdentityOf(Fold fold) {
  using Limits = std::numeric_limits<T>;
  if (fold == Fold::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (fold == Fold::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return 0;
}

// Only squares are taken about `centre`.
template <class T>
C2B_HOST_DEVICE T Folded(Fold fold, T total, T x, T centre = 0) {
  bool is_nan = false;
  if constexpr (std::is_floating_point_v<T>) is_nan = std::isnan(x);
  if (fold == Fold::kMax) return x > total || is_nan ? x : total;
  if (fold == Fold::kMin) return x < total || is_nan ? x : total;
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<T>(static_cast<Unsigned>(total) + static_cast<Unsigned>(x));
  } else {
    if (fold == Fold::kAbsoluteSum) return total + std::abs(x);
    if (fold == Fold::kSquareSum) return total + ((x - centre) * (x - centre));
    return total + x;
  }
}

// What becomes of a total. The mean of nothing is 0.
enum class Finish : uint8_t { kTotal, kMean, kRoot, kRootMean, kInverseRootMean };

// One result of a reduction. `y` and `centres` have the type of its input.
struct Statistic {
  Fold fold = Fold::kSum;
  Finish finish = Finish::kTotal;
  float epsilon = 0;              // Added to a mean before its root is taken.
  const void* centres = nullptr;  // Null, or one for each element of y.
  void* y = nullptr;

  template <class T>
  C2B_HOST_DEVICE T Finished(T total, int64_t terms) const {
    if (terms == 0 && fold == Fold::kMax) return std::numeric_limits<T>::lowest();
    if (terms == 0 && fold == Fold::kMin) return std::numeric_limits<T>::max();
    if (finish == Finish::kTotal) return total;
    if constexpr (std::is_integral_v<T>) {
      return terms == 0 ? 0 : static_cast<T>(total / terms);
    } else {
      if (finish == Finish::kRoot) return std::sqrt(total);
      const T mean = terms == 0 ? 0 : total / static_cast<T>(terms);
      if (finish == Finish::kMean) return mean;
      const T root = std::sqrt(mean + epsilon);
      return finish == Finish::kRootMean ? root : 1 / root;
    }
  }
};

}  // namespace c2bridge
