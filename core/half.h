#pragma once

#include <cstdint>

#include "c2bridge/core/macros.h"

namespace c10::inline c2b {

// IEEE binary16, as a storage type: arithmetic goes through float.
struct Half {
  uint16_t x;

  Half() = default;
  C2B_HOST_DEVICE Half(float value) : x(Narrow(value)) {}

  C2B_HOST_DEVICE operator float() const {
    const uint32_t sign = (x & 0x8000U) << 16U;
    const uint32_t magnitude = x & 0x7FFFU;
    if (magnitude >= kInfinity) return FromBits(sign | 0x7F800000U | (magnitude << 13U));
    if (magnitude >= kSmallestNormal) return FromBits(sign | ((magnitude << 13U) + kBiasGap));
    return FromBits(sign | ToBits(static_cast<float>(magnitude) * 0x1p-24F));
  }

 private:
  static constexpr uint32_t kInfinity = 0x7C00;
  static constexpr uint32_t kNan = 0x7E00;
  static constexpr uint32_t kSmallestNormal = 0x0400;
  static constexpr uint32_t kBiasGap = (127U - 15U) << 23U;

  C2B_HOST_DEVICE static uint32_t ToBits(float value) {
    uint32_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  C2B_HOST_DEVICE static float FromBits(uint32_t bits) {
    float value = 0;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
  }

  // Rounds to nearest, ties to even.
  C2B_HOST_DEVICE static uint16_t Narrow(float value) {
    const uint32_t sign = (ToBits(value) >> 16U) & 0x8000U;
    const uint32_t magnitude = ToBits(value) & 0x7FFFFFFFU;
    uint32_t half = 0;
    if (magnitude >= ToBits(0x1p16F)) {
      half = magnitude > 0x7F800000U ? kNan : kInfinity;
    } else if (magnitude < ToBits(0x1p-14F)) {
      // Floats next to 0.5 are 2^-24 apart, like subnormal halves, so the addition rounds.
      half = ToBits(FromBits(magnitude) + 0.5F) - ToBits(0.5F);
    } else {
      half = (magnitude - kBiasGap + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    return static_cast<uint16_t>(sign | half);
  }
};

}  // namespace c10::inline c2b
