#include "c2bridge/compat/math_loops.h"

#include <algorithm>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/operators/cpu/gemm.h"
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
  for (int64_t plane = 0; plane < p.channels * taps; ++plane) {
    const int64_t channel = plane / taps;
    const int64_t tap = plane % taps;
    for (int64_t row = 0, patch = 0; row < rows; ++row) {
      const int64_t y = (row * p.stride_h) - p.pad_t + (tap / p.kernel_w * p.dilation_h);
      int64_t x = (tap % p.kernel_w * p.dilation_w) - p.pad_l;
      for (int64_t column = 0; column < columns; ++column, ++patch, x += p.stride_w) {
        const int64_t pixel = (y * p.width) + x;
        const int64_t source =
            channels_last ? (pixel * p.channels) + channel : (channel * p.height * p.width) + pixel;
        visit(channels_last ? (((patch * taps) + tap) * p.channels) + channel
                            : (plane * rows * columns) + patch,
              y >= 0 && y < p.height && x >= 0 && x < p.width ? source : -1);
      }
    }
  }
}

}  // namespace

void Multiply(const Product& p, Device device) {
  if (p.m * p.n == 0) return;
  if (device.is_cpu()) {
    cpu::Gemm(p);
    return;
  }
  const auto view = [&](const float* data, int64_t rows, int64_t columns, bool is_transposed) {
    const Tensor tensor(is_transposed ? Shape{columns, rows} : Shape{rows, columns}, device);
    tensor.ShareExternalPointer(const_cast<float*>(data));
    return tensor;
  };
  static const c10::OperatorHandle matmul =
      c10::Dispatcher::singleton().findSchemaOrThrow("c2bridge::MatMul", "");
  c10::Stack stack{view(p.a, p.m, p.k, p.a_is_transposed),
                   view(p.b, p.k, p.n, p.b_is_transposed),
                   std::nullopt,
                   1,
                   1,
                   p.a_is_transposed,
                   p.b_is_transposed,
                   std::vector{view(p.c, p.m, p.n, false)}};
  matmul.callBoxed(stack);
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
