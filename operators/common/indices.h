// Tensors of indices and extents, which may hold int32 or int64.
#pragma once

#include <cstdint>

#include "c2bridge/core/device_fault.h"
#include "c2bridge/core/macros.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge {

class Indices {
 public:
  explicit Indices(const Tensor& tensor)
      : data_(tensor.read_raw()), size_(tensor.numel()), is_wide_(tensor.IsType<int64_t>()) {
    C2B_CHECK(is_wide_ || tensor.IsType<int32_t>(), "expected a tensor of int32 or int64, not {}",
              tensor);
  }

  C2B_HOST_DEVICE int64_t size() const { return size_; }
  C2B_HOST_DEVICE int64_t operator[](int64_t i) const {
    return is_wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }

 private:
  const void* data_;
  int64_t size_;
  bool is_wide_;
};

// The positions that an index may name. A plan never reads indices, so kernels check each one.
struct IndexRange {
  static constexpr const char* kFault = "index {} is out of range for a size of {}";

  int64_t size;
  bool wraps = false;  // Whether -1 is the last position.

  C2B_HOST_DEVICE bool Contains(int64_t index) const {
    return index < size && index >= (wraps ? -size : 0);
  }
  C2B_HOST_DEVICE int64_t Position(int64_t index) const { return index < 0 ? index + size : index; }

  // On the CPU.
  void Check(const Indices& indices) const {
    for (int64_t i = 0; i < indices.size(); ++i)
      C2B_CHECK(Contains(indices[i]), kFault, indices[i], size);
  }
  // On a device, with a flag for kFault. The kernel must skip an index that fails.
  C2B_HOST_DEVICE bool Check(int64_t index, const FaultFlag& flag) const {
    if (!Contains(index)) flag.Raise(index, size);
    return Contains(index);
  }
};

// For plans: the values of a 1-D tensor that describes a shape.
inline Shape ReadExtents(const Tensor& tensor) {
  C2B_CHECK(tensor.dim() == 1, "expected a 1-D tensor of extents, not {}", tensor);
  const Tensor host = tensor.OnHost();
  const Indices values(host);
  Shape shape;
  for (int64_t i = 0; i < values.size(); ++i) shape.push_back(values[i]);
  return shape;
}

}  // namespace c2bridge
