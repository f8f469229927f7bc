#include "c2bridge/compat/math.h"

#include <algorithm>

#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/strided_copy.h"

namespace c2bridge::compat {
namespace {

// Calls `visit(index in the columns, index in the image)`, with -1 for the padding.
template <class Visitor>
void ForEachTap(const Patches& p, bool channels_last, const Visitor& visit) {
  const int64_t rows =
      ((p.height + p.pad_t + p.pad_b - (p.dilation_h * (p.kernel_h - 1)) - 1) / p.stride_h) + 1;
  const int64_t columns =
      ((p.width + p.pad_l + p.pad_r - (p.dilation_w * (p.kernel_w - 1)) - 1) / p.stride_w) + 1;
  const int64_t taps = int64_t{p.kernel_h} * p.kernel_w;
  for (int64_t channel = 0; channel < p.channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t row = 0, patch = 0; row < rows; ++row) {
        const int64_t y = (row * p.stride_h) - p.pad_t + (tap / p.kernel_w * p.dilation_h);
        int64_t x = (tap % p.kernel_w * p.dilation_w) - p.pad_l;
        for (int64_t column = 0; column < columns; ++column, ++patch, x += p.stride_w) {
          const int64_t pixel = (y * p.width) + x;
          const int64_t source = channels_last ? (pixel * p.channels) + channel
                                               : (channel * p.height * p.width) + pixel;
          visit(channels_last ? (((patch * taps) + tap) * p.channels) + channel
                              : (((channel * taps) + tap) * rows * columns) + patch,
                y >= 0 && y < p.height && x >= 0 && x < p.width ? source : -1);
        }
      }
    }
  }
}

}  // namespace

void Gemm(bool a_is_transposed, bool b_is_transposed, int64_t m, int64_t n, int64_t k, float alpha,
          const float* a, const float* b, float beta, float* c) {
  if (m * n == 0) return;
  const cpu::Scratch<float> scratch(beta == 0 ? 0 : m * n);
  float* product = beta == 0 ? c : scratch.data();
  cpu::Gemm({m, n, k, a_is_transposed, b_is_transposed, a, b, nullptr, product});
  if (alpha == 1 && beta == 0) return;
  for (int64_t i = 0; i < m * n; ++i) c[i] = (alpha * product[i]) + (beta == 0 ? 0 : beta * c[i]);
}

void Transpose(ScalarType type, ArrayRef<int> extents, ArrayRef<int> axes, const void* x, void* y) {
  Shape shape;
  for (const int extent : extents) shape.push_back(extent);
  const Shape strides = StridesOf(shape);
  Walk<1> walk;
  for (const int axis : axes)
    walk.AddAxis(shape[CanonicalAxis(axis, shape.rank())], {strides[axis]});
  if (walk.count > 0) cpu::StridedCopy(type, walk, x, 0, y);
}

void ImageToColumns(const Patches& patches, bool channels_last, const float* image,
                    float* columns) {
  ForEachTap(patches, channels_last,
             [&](int64_t to, int64_t from) { columns[to] = from < 0 ? 0 : image[from]; });
}

void ColumnsToImage(const Patches& patches, bool channels_last, const float* columns,
                    float* image) {
  std::fill_n(image, int64_t{patches.channels} * patches.height * patches.width, 0);
  ForEachTap(patches, channels_last, [&](int64_t from, int64_t to) {
    if (to >= 0) image[to] += columns[from];
  });
}

}  // namespace c2bridge::compat
