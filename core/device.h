#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace c10::inline c2b {

// CPU, CUDA and HIP keep the numbers of DeviceOption.device_type.
enum class DeviceType : int8_t {
  CPU = 0,
  CUDA = 1,
  HIP = 6,
  Meta = 7,         // Shapes and types without values, for shape inference.
  OnlyForTest = 8,  // Has a back end only where a test registers one.
};
inline constexpr size_t kDeviceTypeCount = 9;

inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kHIP = DeviceType::HIP;
inline constexpr DeviceType kMeta = DeviceType::Meta;

class Device {
 public:
  static constexpr int kMaxIndex = 127;

  constexpr Device(DeviceType type = kCPU, int index = 0)
      : type_(type), index_(static_cast<uint8_t>(index)) {}
  // Reads "cpu", "cuda", "cuda:1" or "hip:0".
  explicit Device(std::string_view text);

  constexpr DeviceType type() const { return type_; }
  constexpr int index() const { return index_; }
  constexpr bool is_cpu() const { return type_ == kCPU; }

  friend constexpr bool operator==(Device a, Device b) = default;

 private:
  DeviceType type_;
  uint8_t index_;
};

std::string ToString(DeviceType type);
std::string ToString(Device device);

}  // namespace c10::inline c2b
