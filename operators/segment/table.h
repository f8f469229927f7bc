// The ways in which an embedding table is stored.
#pragma once

#include <cstdint>

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

// In a quantised row, the level q stands for scale * q + bias.
template <class T>
struct RowAffine {
  T scale, bias;
};

template <class T>
C2B_HOST_DEVICE T ReadUnaligned(const uint8_t* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// Rows of levels, each followed by its RowAffine. The first level is in the low bits of its byte.
struct FusedFormat {
  int bits;
  bool affine_is_half = bits < 8;

  constexpr int64_t levels_per_byte() const { return 8 / bits; }
  constexpr int64_t affine_bytes() const {
    return affine_is_half ? sizeof(RowAffine<Half>) : sizeof(RowAffine<float>);
  }
};

struct Table {
  // Of float or half. The first `row_axes` axes count the rows.
  static Table Plain(const Tensor& data, int row_axes = 1);
  // The last axis holds the bytes of a row.
  static Table Fused(const Tensor& data, FusedFormat format);
  // Of 8-bit levels, with a row for each position of the first axis.
  static Table WithAffines(const Tensor& data, const Tensor& scale_bias);

  C2B_HOST_DEVICE const uint8_t* RowAt(int64_t row) const { return values + (row * pitch); }
  C2B_HOST_DEVICE const uint8_t* AffineAt(int64_t row) const {
    return affines + affine_offset + (row * affine_pitch);
  }

  C2B_HOST_DEVICE float At(int64_t row, int64_t column) const {
    if (bits == 32) return reinterpret_cast<const float*>(RowAt(row))[column];
    if (bits == 16) return reinterpret_cast<const Half*>(RowAt(row))[column];
    const int64_t bit = column * bits;
    const auto level = static_cast<float>((RowAt(row)[bit / 8] >> (bit % 8)) & ((1 << bits) - 1));
    if (affine_is_half) {
      const auto affine = ReadUnaligned<RowAffine<Half>>(AffineAt(row));
      return (static_cast<float>(affine.scale) * level) + static_cast<float>(affine.bias);
    }
    const auto affine = ReadUnaligned<RowAffine<float>>(AffineAt(row));
    return (affine.scale * level) + affine.bias;
  }

  int64_t rows, width;
  int bits;  // 32 for float and 16 for half; 8, 4 or 2 for levels.
  const uint8_t* values;
  int64_t pitch;  // In bytes, like the two below.
  const uint8_t* affines = nullptr;
  int64_t affine_offset = 0, affine_pitch = 0;
  bool affine_is_half = false;
};

}  // namespace c2bridge
