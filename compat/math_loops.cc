#include "c2bridge/compat/math_loops.h"

#include <algorithm>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/operators/cpu/gemm.h"
#include "c2bridge/operators/cpu/strided_copy.h"
#include "c2bridge/operators/nn/patches.h"

namespace c2bridge::compat {
namespace {

c2bridge::Patches OfOneImage(const Patches& p, bool channels_last) {
  const auto slid = [](WindowAxis axis, int64_t tail) {
    axis.output =
        std::max<int64_t>(((axis.input + axis.head + tail - axis.reach()) / axis.stride) + 1, 0);
    return axis;
  };
  return {1, p.channels, channels_last,
          slid({p.height, 0, p.kernel_h, p.stride_h, p.dilation_h, p.pad_t}, p.pad_b),
          slid({p.width, 0, p.kernel_w, p.stride_w, p.dilation_w, p.pad_l}, p.pad_r)};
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
  Unfold(OfOneImage(patches, channels_last), image, columns);
}

void ColumnsToImage(const Patches& patches, bool channels_last, const float* columns,
                    float* image) {
  Fold(OfOneImage(patches, channels_last), columns, image);
}

}  // namespace c2bridge::compat
