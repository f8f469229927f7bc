#pragma once

#include <cmath>
#include <cstdint>

#include "c2bridge/core/macros.h"

namespace c2bridge {

// Random numbers by position, from SplitMix64's output function. A seed therefore gives the same
// tensor with any number of threads, and on any device.
class RandomStream {
 public:
  explicit RandomStream(uint64_t key) : key_(key) {}

  // In [0, 1).
  C2B_HOST_DEVICE float Uniform(int64_t index) const { return Fraction(Bits(index)); }

  // With mean 0 and variance 1, by the Box-Muller transform.
  C2B_HOST_DEVICE float Normal(int64_t index) const {
    constexpr float kTwoPi = 6.2831853F;
    const uint64_t bits = Bits(index);
    return sqrtf(-2 * logf(1 - Fraction(bits))) * cosf(kTwoPi * Fraction(bits << 32U));
  }

 private:
  C2B_HOST_DEVICE uint64_t Bits(int64_t index) const {
    uint64_t bits = key_ + (static_cast<uint64_t>(index) * 0x9E3779B97F4A7C15U);
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }
  // From the top 24 bits.
  C2B_HOST_DEVICE static float Fraction(uint64_t bits) {
    return static_cast<float>(static_cast<uint32_t>(bits >> 40U)) * 0x1p-24F;
  }

  uint64_t key_;
};

}  // namespace c2bridge
