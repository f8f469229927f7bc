#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "c2bridge/core/array_ref.h"
#include "c2bridge/core/device.h"
#include "c2bridge/core/error.h"
#include "c2bridge/core/ref.h"
#include "c2bridge/core/scalar_type.h"
#include "c2bridge/core/shape.h"
#include "c2bridge/core/storage.h"
#include "c2bridge/core/type_meta.h"

namespace c10::inline c2b {

class IValue;

// An integer q stands for scale * (q - zero_point).
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

struct TensorImpl final : c2bridge::RefCounted {
  void* data = nullptr;  // Points into `storage`. Null without a type, and on the meta device.
  int64_t numel = 0;
  ScalarType type = ScalarType::Undefined;
  Device device;
  c2bridge::Ref<c2bridge::Storage> storage;
  c2bridge::Shape shape{0};
  std::optional<Quantization> quantization;
  std::vector<int64_t> shape_as_vector;  // Only for dims().
};

}  // namespace c10::inline c2b

namespace at::inline c2b {

// A handle to a contiguous array. Copies of a handle see the same shape and values.
//
// A default-constructed handle is undefined: only defined() and assignment work on it, and the
// rest throw. A tensor without an element type has a shape but no memory, as Caffe2's had between
// Resize() and mutable_data().
class Tensor {
 public:
  Tensor() = default;
  // Empty, and without an element type.
  explicit Tensor(c10::Device device);
  // With unspecified values.
  Tensor(c10::IntArrayRef shape, c10::ScalarType type, c10::Device device = c10::kCPU);
  // Without an element type.
  Tensor(c10::IntArrayRef shape, c10::Device device);
  template <std::integral Extent>
  Tensor(const std::vector<Extent>& shape, c10::Device device) : Tensor(Widened(shape), device) {}

  // A copy with memory of its own.
  Tensor(const Tensor& source, c10::Device device) : Tensor(source.CopyTo(device)) {}

  bool defined() const { return static_cast<bool>(impl_); }
  explicit operator bool() const { return defined(); }

  const c2bridge::Shape& shape() const { return impl().shape; }
  int dim() const { return shape().rank(); }
  int64_t numel() const { return impl().numel; }
  int64_t size(int64_t axis) const { return shape()[canonical_axis_index(axis)]; }
  c10::ScalarType scalar_type() const { return impl().type; }
  c10::Device device() const { return impl().device; }
  size_t itemsize() const { return c2bridge::ElementSize(scalar_type()); }
  size_t nbytes() const { return static_cast<size_t>(numel()) * itemsize(); }

  // With one, the tensor is what Caffe2 called an Int8 tensor. Reset() drops it; copies keep it.
  const std::optional<c10::Quantization>& quantization() const { return impl().quantization; }
  void set_quantization(std::optional<c10::Quantization> value) const {
    impl().quantization = value;
  }

  // Built-in code reaches values through these four, which keep stamp() truthful. The typed ones
  // check the type. A pointer from write() must not be kept for later writes.
  template <class T>
  const T* read() const {
    return static_cast<const T*>(CheckedData(c2bridge::kScalarTypeOf<T>));
  }
  const void* read_raw() const { return CheckedData(); }
  template <class T>
  T* write() const {
    CheckedData(c2bridge::kScalarTypeOf<T>);
    return static_cast<T*>(write_raw());
  }
  void* write_raw() const {
    if (impl().storage) impl_->storage->CountWrite();
    return CheckedData();
  }
  c2bridge::Stamp stamp() const {
    return impl().storage ? impl_->storage->stamp() : c2bridge::Stamp{};
  }

  // For plans, where values decide a shape: this tensor if it is on the host, and otherwise a copy,
  // which waits for its device. Throws c10::UnknownValues for a meta tensor.
  Tensor OnHost() const;

  // Takes a shape and a type. Values survive if the type stays and the memory suffices.
  void Reset(c10::IntArrayRef shape, c10::ScalarType type) const {
    if (type != scalar_type() || !impl_->shape.equals(shape)) Reallocate(shape, type);
    impl_->quantization.reset();
  }
  // Takes the shape, type and values of `source`, which may be on another device. With `async`, a
  // device's values are ready only for the calling thread's later work.
  void CopyFrom(const Tensor& source, bool async = false) const;
  // A copy with memory of its own.
  Tensor CopyTo(c10::Device device) const;
  Tensor Clone() const { return CopyTo(device()); }
  // A tensor with a shape of its own over the same memory.
  Tensor Alias() const;

  bool is_same(const Tensor& other) const { return impl_.get() == other.impl_.get(); }
  // Whether writing one can change the other. False if either is undefined.
  bool is_alias_of(const Tensor& other) const;
  // Whether this handle is the only way to reach the values.
  bool is_unique() const {
    return impl_.use_count() == 1 &&
           (!impl_->storage || (impl_->storage.use_count() == 1 && !impl_->storage->is_external()));
  }

  // The rest is the API of Caffe2 and ATen. Its pointers are writable for as long as the caller
  // likes, so asking for one marks the memory as exposed.

  template <class T>
  T* data() const {
    CheckedData(c2bridge::kScalarTypeOf<T>);
    return static_cast<T*>(raw_data());
  }
  template <class T>
  T* data_ptr() const {
    return data<T>();
  }
  template <class T>
  T* mutable_data() const {
    return static_cast<T*>(raw_mutable_data(caffe2::TypeMeta::Make<T>()));
  }
  void* raw_data() const {
    if (impl().storage) impl_->storage->Expose();
    return CheckedData();
  }
  void* data_ptr() const { return raw_data(); }
  void* raw_mutable_data() const { return raw_data(); }
  void* raw_mutable_data(caffe2::TypeMeta type) const {
    if (type != scalar_type()) Reallocate(shape(), type.toScalarType());
    return raw_data();
  }

  void Resize(c10::IntArrayRef shape) const { Reset(shape, scalar_type()); }
  template <std::integral Extent>
  void Resize(const std::vector<Extent>& shape) const {
    Resize(Widened(shape));
  }
  template <class... Extents>
    requires(std::is_arithmetic_v<Extents> && ...)
  void Resize(Extents... extents) const {
    Resize(c10::IntArrayRef{static_cast<int64_t>(extents)...});
  }
  void ResizeLike(const Tensor& other) const { Resize(other.shape()); }
  // As Resize(), for a shape with as many elements.
  void Reshape(c10::IntArrayRef shape) const;
  template <std::integral Extent>
  void Reshape(const std::vector<Extent>& shape) const {
    Reshape(Widened(shape));
  }
  // Drops the memory and the type, and keeps the shape.
  void FreeMemory() const { Reallocate(shape(), c10::ScalarType::Undefined); }

  // Uses the memory of `source`, which has as many elements, and keeps the shape.
  void ShareData(const Tensor& source) const;
  // Uses the caller's memory, and keeps the shape. `capacity` is in bytes; 0 means just enough.
  void ShareExternalPointer(void* data, caffe2::TypeMeta type, size_t capacity = 0,
                            c2bridge::Storage::Deleter deleter = {}) const;
  template <class T>
  void ShareExternalPointer(T* data, size_t capacity = 0,
                            c2bridge::Storage::Deleter deleter = {}) const {
    ShareExternalPointer(data, caffe2::TypeMeta::Make<T>(), capacity, std::move(deleter));
  }

  c10::IntArrayRef sizes() const { return shape(); }
  // As of this call.
  const std::vector<int64_t>& dims() const;
  int ndim() const { return dim(); }
  int64_t size() const { return numel(); }
  int64_t dim(int axis) const { return size(axis); }
  int dim32(int axis) const;
  int64_t size_to_dim(int axis) const;
  int64_t size_from_dim(int axis) const;
  int canonical_axis_index(int64_t axis) const { return c2bridge::CanonicalAxis(axis, dim()); }
  caffe2::TypeMeta dtype() const { return scalar_type(); }
  caffe2::TypeMeta meta() const { return scalar_type(); }
  c10::TensorOptions options() const { return c10::dtype(dtype()).device(device()); }
  c10::DeviceType GetDeviceType() const { return device().type(); }
  Tensor UnsafeSharedInstance() const { return *this; }
  Tensor clone() const { return Clone(); }
  bool is_cuda() const { return GetDeviceType() == c10::kCUDA; }
  std::string DebugString() const;
  Tensor contiguous() const { return *this; }
  bool is_contiguous() const { return defined(); }
  template <class T>
  bool IsType() const {
    return scalar_type() == c2bridge::kScalarTypeOf<T>;
  }

 private:
  friend class c10::IValue;  // Borrows a tensor without counting a reference.

  c10::TensorImpl& impl() const {
    C2B_CHECK(impl_, "the tensor is undefined");
    return *impl_;
  }
  void* CheckedData() const {
    if (scalar_type() == c10::ScalarType::Undefined && numel() != 0) FailType(scalar_type());
    return impl_->data;
  }
  void* CheckedData(c10::ScalarType wanted) const {
    if (scalar_type() != wanted) FailType(wanted);
    return impl_->data;
  }
  template <class T>
  static c2bridge::Shape Widened(const std::vector<T>& extents) {
    c2bridge::Shape shape;
    for (const T extent : extents) shape.push_back(static_cast<int64_t>(extent));
    return shape;
  }
  void Reallocate(c10::IntArrayRef shape, c10::ScalarType type) const;
  [[noreturn]] void FailType(c10::ScalarType wanted) const;

  c2bridge::Ref<c10::TensorImpl> impl_;
};

// "float[8,768]", followed by " on cuda:0" where that is so.
std::string ToString(const Tensor& tensor);

}  // namespace at::inline c2b

namespace c2bridge {

using at::Tensor;
using c10::ArrayRef;
using c10::Device;
using c10::DeviceType;
using c10::IntArrayRef;

// Copies `count` elements, strings too, between devices. The ranges are apart or the same.
void CopyElements(ScalarType type, int64_t count, const void* source, Device source_device,
                  void* target, Device target_device);

}  // namespace c2bridge
