// A context is a node's place on a device: where its work is queued, and its random numbers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <type_traits>

#include "c2bridge/core/device.h"
#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/type_meta.h"

namespace caffe2 {

class BaseContext {
 public:
  explicit BaseContext(c10::Device device) : device_(device) {}
  // Takes the device's index and the random seed from `option`.
  BaseContext(c10::DeviceType type, const DeviceOption& option);
  BaseContext(const BaseContext&) = delete;
  BaseContext& operator=(const BaseContext&) = delete;
  virtual ~BaseContext() = default;

  c10::Device device() const { return device_; }
  c10::DeviceType device_type() const { return device_.type(); }

  // Makes the device current for the calling thread.
  virtual void SwitchToDevice() {}
  // Throws if work queued by the calling thread could not be launched. It does not wait.
  virtual void CheckLaunches() {}
  // Waits for the calling thread's queued work, and throws any error that it met.
  void FinishDeviceComputation() const;

  // Seeded by DeviceOption.random_seed if there is one, and differently each time if not.
  std::mt19937& RandGenerator();
  // The next 64 bits of RandGenerator(): a key for a counter-based generator on any device.
  uint64_t NextRandomKey();

  // Copies, for legacy operators. Each is queued behind the thread's work on the device.
  template <class T>
  void CopySameDevice(size_t count, const T* source, T* target) const {
    CopyBetween(device_.type(), device_.type(), c2bridge::kScalarTypeOf<T>, count, source, target);
  }
  template <class T>
  void CopyFromCPU(size_t count, const T* source, T* target) const {
    CopyBetween(c10::kCPU, device_.type(), c2bridge::kScalarTypeOf<T>, count, source, target);
  }
  template <class T>
  void CopyToCPU(size_t count, const T* source, T* target) const {
    CopyBetween(device_.type(), c10::kCPU, c2bridge::kScalarTypeOf<T>, count, source, target);
  }
  void CopyItemsSameDevice(TypeMeta type, size_t count, const void* source, void* target) const {
    CopyBetween(device_.type(), device_.type(), type, count, source, target);
  }
  void CopyBytesSameDevice(size_t bytes, const void* source, void* target) const {
    CopyItemsSameDevice(c10::kByte, bytes, source, target);
  }
  template <class From, class To>
  void CopyItems(TypeMeta type, size_t count, const void* source, void* target) const {
    CopyBetween(From::GetDeviceType(), To::GetDeviceType(), type, count, source, target);
  }
  template <class From, class To>
  void CopyBytes(size_t bytes, const void* source, void* target) const {
    CopyItems<From, To>(c10::kByte, bytes, source, target);
  }
  template <class T, class From, class To>
  void Copy(size_t count, const T* source, T* target) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      CopyBytes<From, To>(count * sizeof(T), source, target);
    } else {
      CopyItems<From, To>(TypeMeta::Make<T>(), count, source, target);
    }
  }

 private:
  void CopyBetween(c10::DeviceType from, c10::DeviceType to, TypeMeta type, size_t count,
                   const void* source, void* target) const;

  c10::Device device_;
  std::optional<uint32_t> seed_;
  std::unique_ptr<std::mt19937> generator_;
};

class CPUContext final : public BaseContext {
 public:
  explicit CPUContext(c10::Device device = c10::kCPU) : BaseContext(device) {}
  explicit CPUContext(const DeviceOption& option) : BaseContext(c10::kCPU, option) {}

  static constexpr c10::DeviceType GetDeviceType() { return c10::kCPU; }
};

}  // namespace caffe2
