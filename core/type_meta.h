// How Caffe2's API spells an element type, and a type with a device.
#pragma once

#include <cstddef>
#include <optional>

#include "c2bridge/core/device.h"
#include "c2bridge/core/scalar_type.h"

namespace caffe2::inline c2b {

class TypeMeta {
 public:
  constexpr TypeMeta(c10::ScalarType type = c10::ScalarType::Undefined) : type_(type) {}

  template <class T>
  static constexpr TypeMeta Make() {
    return c2bridge::kScalarTypeOf<T>;
  }
  template <class T>
  constexpr bool Match() const {
    return *this == Make<T>();
  }

  constexpr c10::ScalarType toScalarType() const { return type_; }
  constexpr size_t itemsize() const { return c2bridge::ElementSize(type_); }
  const char* name() const { return c10::toString(type_); }
  constexpr c10::ScalarType id() const { return type_; }

  friend constexpr bool operator==(TypeMeta a, TypeMeta b) = default;

 private:
  c10::ScalarType type_;
};

}  // namespace caffe2::inline c2b

namespace c10::inline c2b {

// Float on the CPU unless told otherwise: `at::dtype<int>().device(kCUDA)`.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(caffe2::TypeMeta type) : dtype_(type) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType device) : device_(device) {}

  caffe2::TypeMeta dtype() const { return dtype_; }
  Device device() const { return device_.value_or(kCPU); }
  bool has_device() const { return device_.has_value(); }

  TensorOptions dtype(caffe2::TypeMeta type) const {
    TensorOptions changed = *this;
    changed.dtype_ = type;
    return changed;
  }
  template <class T>
  TensorOptions dtype() const {
    return dtype(caffe2::TypeMeta::Make<T>());
  }
  TensorOptions device(Device device) const {
    TensorOptions changed = *this;
    changed.device_ = device;
    return changed;
  }

 private:
  caffe2::TypeMeta dtype_ = kFloat;
  std::optional<Device> device_;
};

template <class T>
TensorOptions dtype() {
  return caffe2::TypeMeta::Make<T>();
}
inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
inline TensorOptions device(Device device) { return device; }

}  // namespace c10::inline c2b
