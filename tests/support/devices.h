#pragma once

#include <vector>

#include "c2bridge/core/device_backend.h"

namespace c2bridge::test {

inline constexpr c10::Device kTestDevice = c10::DeviceType::OnlyForTest;

// The CPU, the test device, and any GPU.
inline std::vector<c10::Device> DevicesPresent() {
  std::vector<c10::Device> devices{c10::kCPU, kTestDevice, c10::kCUDA, c10::kHIP};
  std::erase_if(devices, [](c10::Device device) { return DeviceCount(device.type()) == 0; });
  return devices;
}

}  // namespace c2bridge::test
