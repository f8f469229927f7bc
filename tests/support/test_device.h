// A device for tests, which behaves like a GPU where that matters. The host cannot touch its
// memory, work waits in a queue until someone waits for it, and it has only some kernels: the
// element-wise ones and the GPU's element functions. Other operators fall back to the CPU.
#pragma once

#include <cstddef>
#include <functional>

#include "c2bridge/core/context.h"
#include "c2bridge/tests/support/devices.h"

namespace c2bridge::test {

class TestContext final : public caffe2::BaseContext {
 public:
  explicit TestContext(c10::Device device = kTestDevice) : BaseContext(device) {}
  explicit TestContext(const caffe2::DeviceOption& option) : BaseContext(GetDeviceType(), option) {}

  static constexpr c10::DeviceType GetDeviceType() { return kTestDevice.type(); }

  // `work` runs later, when it can reach the device's memory.
  static void Enqueue(std::function<void()> work);
};

struct TestDeviceState {
  static constexpr size_t kCapacity = size_t{256} << 20U;

  size_t bytes_in_use = 0;
  int allocations = 0, uploads = 0, downloads = 0, waits = 0;
  bool is_lost = false;
};

// For a test that uses the device from one thread.
TestDeviceState& TestDevice();

// Registers the device, with two instances, and offers its kernels to nets.
void StartTestDevice();

}  // namespace c2bridge::test
