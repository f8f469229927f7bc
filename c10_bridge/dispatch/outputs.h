#pragma once

#include <span>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/core/tensor.h"

namespace c10::inline c2b {

// Where a plan puts its results. Valid for one call.
//
// Make() keeps the tensor left by the previous run if its device matches and its memory suffices,
// so a net with steady shapes stops allocating. Contents are unspecified, so write every element;
// but an output that is in place, with its input's type and size, keeps its values and address.
// That input takes the new shape at once: read what you need of it first.
class Outputs {
 public:
  Outputs(std::vector<at::Tensor>& tensors, std::span<const IValue> arguments, Device device)
      : tensors_(&tensors), arguments_(arguments), device_(device) {}

  // How many outputs the node has.
  int size() const { return static_cast<int>(tensors_->size()); }
  bool has(int index) const { return index < size(); }
  Device device() const { return device_; }
  // The tensors that have been made, for a kernel with any number of outputs.
  ArrayRef<at::Tensor> tensors() const { return *tensors_; }

  // Null for an optional output that the node omits, and during shape inference.
  void* Make(int index, ScalarType type, IntArrayRef shape) const {
    return MakeOn(device_, index, type, shape);
  }
  template <class T>
  T* Make(int index, IntArrayRef shape) const {
    return static_cast<T*>(Make(index, c2bridge::kScalarTypeOf<T>, shape));
  }

  template <class T>
  T* MakeQuantized(int index, IntArrayRef shape, Quantization quantization) const {
    T* values = Make<T>(index, shape);
    if (has(index)) (*tensors_)[index].set_quantization(quantization);
    return values;
  }

  // For values that follow from shapes, which the plan writes itself, during shape inference too.
  // Null for an optional output that the node omits.
  template <class T>
  T* MakeOnHost(int index, IntArrayRef shape) const {
    return static_cast<T*>(MakeOn(kCPU, index, c2bridge::kScalarTypeOf<T>, shape));
  }

  void* MakeOn(Device device, int index, ScalarType type, IntArrayRef shape) const {
    if (!has(index)) return nullptr;
    const at::Tensor& tensor = (*tensors_)[index];
    if (!tensor.defined() || tensor.scalar_type() != type || tensor.device() != device ||
        !tensor.shape().equals(shape)) {
      Remake(device, index, type, shape);
    }
    tensor.set_quantization(std::nullopt);
    return tensor.write_raw();
  }

  // Whether there are outputs and none has an element. The kernel is then not called.
  bool all_empty() const {
    for (const at::Tensor& tensor : *tensors_) {
      if (!tensor.defined() || tensor.numel() != 0) return false;
    }
    return !tensors_->empty();
  }

 private:
  void Remake(Device device, int index, ScalarType type, IntArrayRef shape) const;

  std::vector<at::Tensor>* tensors_;
  std::span<const IValue> arguments_;
  Device device_;
};

}  // namespace c10::inline c2b
