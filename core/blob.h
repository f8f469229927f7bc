#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "c2bridge/core/tensor.h"

#define C2B_ABI_TAG [[gnu::abi_tag("c2b")]]

namespace caffe2 {

// Holds nothing, a tensor, or one object of any other type.
//
// Users forward-declare this class, so it cannot be in the inline namespace. PyTorch still has a
// caffe2::Blob, and the ABI tags keep the members that both have apart in one process.
class Blob {
 public:
  C2B_ABI_TAG Blob() = default;
  Blob(const Blob&) = delete;
  Blob& operator=(const Blob&) = delete;
  C2B_ABI_TAG ~Blob() = default;

  bool empty() const { return !tensor_.defined() && !object_; }
  C2B_ABI_TAG std::string TypeName() const;

  // Undefined if the blob holds no tensor.
  const at::Tensor& tensor() const { return tensor_; }
  void SetTensor(at::Tensor tensor) {
    object_.reset();
    tensor_ = std::move(tensor);
  }
  // Leaves the blob without its tensor.
  at::Tensor TakeTensor() { return std::move(tensor_); }
  // The tensor, after replacing whatever is not one on `device` with an empty one.
  at::Tensor& TensorOn(c10::Device device) {
    if (!tensor_.defined() || tensor_.device() != device) SetTensor(at::Tensor(device));
    return tensor_;
  }

  template <class T>
  C2B_ABI_TAG bool IsType() const {
    if constexpr (kIsTensor<T>) {
      return tensor_.defined() && DeviceTypeFor<T>() == tensor_.GetDeviceType();
    } else {
      return object_ && *object_type_ == typeid(T);
    }
  }

  template <class T>
  C2B_ABI_TAG const T& Get() const {
    if (!IsType<T>()) FailType(typeid(T));
    if constexpr (kIsTensor<T>) {
      return static_cast<const T&>(tensor_);
    } else {
      return *static_cast<const T*>(object_.get());
    }
  }

  // Replaces contents of another type with a default-constructed T.
  template <class T>
  C2B_ABI_TAG T* GetMutable() {
    if constexpr (kIsTensor<T>) {
      return static_cast<T*>(IsType<T>() ? &tensor_ : &TensorOn(DeviceTypeFor<T>()));
    } else {
      return IsType<T>() ? static_cast<T*>(object_.get()) : Reset(new T());
    }
  }

  // Takes ownership of `object`, and returns it.
  template <class T>
  C2B_ABI_TAG T* Reset(T* object) {
    Owner owner(object, [](void* erased) { delete static_cast<T*>(erased); });
    if constexpr (kIsTensor<T>) {
      SetTensor(*object);
      adopted_handle_ = std::move(owner);
    } else {
      tensor_ = {};
      object_ = std::move(owner);
      object_type_ = &typeid(T);
    }
    return object;
  }
  C2B_ABI_TAG void Reset() {
    SetTensor({});
    adopted_handle_.reset();
  }

 private:
  using Owner = std::unique_ptr<void, void (*)(void*)>;

  // The tensor classes of 2018 add no data to at::Tensor, only a fixed type of device.
  template <class T>
  static constexpr bool kIsTensor = std::is_base_of_v<at::Tensor, T>;
  template <class T>
  c10::DeviceType DeviceTypeFor() const {
    if constexpr (requires { T::kDeviceType; }) {
      return T::kDeviceType;
    } else {
      return tensor_.defined() ? tensor_.GetDeviceType() : c10::kCPU;
    }
  }

  [[noreturn]] void FailType(const std::type_info& wanted) const;

  at::Tensor tensor_;
  Owner object_{nullptr, nullptr};
  Owner adopted_handle_{nullptr, nullptr};  // The caller of Reset() may go on using it.
  const std::type_info* object_type_ = nullptr;
};

// A tensor's type and shape, the name of another type, or "nothing".
std::string ToString(const Blob& blob);

}  // namespace caffe2
