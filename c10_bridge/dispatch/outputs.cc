#include "c2bridge/c10_bridge/dispatch/outputs.h"

#include "c2bridge/c10_bridge/dispatch/tensor_arguments.h"

namespace c10::inline c2b {

void Outputs::Remake(Device device, int index, ScalarType type, IntArrayRef shape) const {
  at::Tensor& tensor = (*tensors_)[index];
  bool is_reusable = tensor.defined() && tensor.device() == device;
  if (is_reusable && !tensor.is_unique() &&
      (tensor.scalar_type() != type || tensor.numel() != c2bridge::Shape(shape).numel())) {
    // Resizing an input would lose the values that the kernel is about to read.
    ForEachTensor(arguments_,
                  [&](const at::Tensor& input) { is_reusable &= !input.is_alias_of(tensor); });
  }
  if (is_reusable) {
    tensor.Reset(shape, type);
  } else {
    tensor = at::Tensor(shape, type, device);
  }
}

}  // namespace c10::inline c2b
