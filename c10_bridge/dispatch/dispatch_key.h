#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>

#include "c2bridge/core/array_ref.h"
#include "c2bridge/core/device.h"
#include "c2bridge/core/error.h"
#include "c2bridge/core/scalar_type.h"

namespace c10::inline c2b {

// What a kernel is for: a type of device, optionally narrowed by the element types of the leading
// tensor arguments, as in `DispatchKey(kCPU, {kFloat, kLong})`. The narrowest match wins.
class DispatchKey {
 public:
  static constexpr size_t kMaxTypes = 4;

  constexpr DispatchKey(DeviceType device, std::initializer_list<ScalarType> types = {})
      : device_(device) {
    for (const ScalarType type : types) Narrow(type);
  }

  static const DispatchKey CPU, CUDA, HIP;
  static const DispatchKey CPUTensorId, CUDATensorId, HIPTensorId;
  // Matches every call that no other key matches.
  static const DispatchKey CatchAll;

  constexpr bool is_catch_all() const { return is_catch_all_; }
  constexpr DeviceType device() const { return device_; }
  ArrayRef<ScalarType> types() const { return {types_.data(), type_count_}; }

  constexpr void Narrow(ScalarType next) {
    C2B_CHECK(type_count_ < kMaxTypes, "a dispatch key has at most {} element types", kMaxTypes);
    types_[type_count_++] = next;
  }

  // Whether a kernel with this key can serve a call with the key `call`.
  bool Covers(const DispatchKey& call) const {
    return is_catch_all_ || (device_ == call.device_ && type_count_ <= call.type_count_ &&
                             std::equal(types().begin(), types().end(), call.types_.begin()));
  }
  int narrowness() const { return is_catch_all_ ? 0 : 1 + type_count_; }

  friend constexpr bool operator==(const DispatchKey&, const DispatchKey&) = default;

 private:
  constexpr DispatchKey() : device_(kCPU), is_catch_all_(true) {}

  DeviceType device_;
  bool is_catch_all_ = false;
  uint8_t type_count_ = 0;
  std::array<ScalarType, kMaxTypes> types_{};
};

inline constexpr DispatchKey DispatchKey::CPU = kCPU;
inline constexpr DispatchKey DispatchKey::CUDA = kCUDA;
inline constexpr DispatchKey DispatchKey::HIP = kHIP;
inline constexpr DispatchKey DispatchKey::CPUTensorId = kCPU;
inline constexpr DispatchKey DispatchKey::CUDATensorId = kCUDA;
inline constexpr DispatchKey DispatchKey::HIPTensorId = kHIP;
inline constexpr DispatchKey DispatchKey::CatchAll{};

// Earlier spellings.
using TensorTypeId = DispatchKey;
constexpr DispatchKey CPUTensorId() { return kCPU; }
constexpr DispatchKey CUDATensorId() { return kCUDA; }
constexpr DispatchKey HIPTensorId() { return kHIP; }

// "CPU", "CUDA(float, int64)" or "CatchAll".
std::string ToString(const DispatchKey& key);
inline std::string toString(const DispatchKey& key) { return ToString(key); }
std::ostream& operator<<(std::ostream& out, const DispatchKey& key);

}  // namespace c10::inline c2b
