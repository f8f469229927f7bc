#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "c2bridge/core/context.h"
#include "c2bridge/core/device.h"
#include "c2bridge/core/device_fault.h"

namespace c2bridge {

// What tensors and nets need from a kind of device. Each thread has a queue per device, and the
// calls below are ordered in the calling thread's.
class DeviceBackend {
 public:
  DeviceBackend() = default;
  DeviceBackend(const DeviceBackend&) = delete;
  DeviceBackend& operator=(const DeviceBackend&) = delete;
  virtual ~DeviceBackend() = default;

  // 0 where the driver or the hardware is missing.
  virtual int device_count() = 0;
  virtual std::unique_ptr<caffe2::BaseContext> MakeContext(c10::Device device) = 0;

  // Aligned to 64 bytes. Throws an error that names the size if memory is exhausted.
  virtual void* Allocate(c10::Device device, size_t bytes) = 0;
  virtual void Free(c10::Device device, void* data) noexcept = 0;
  // One side may be the host, whose memory has been read or written by the time this returns.
  virtual void Copy(size_t bytes, const void* source, c10::Device source_device, void* target,
                    c10::Device target_device) = 0;
  // Waits for the queue. Throws if the device has failed.
  virtual void Wait(c10::Device device) = 0;
  // The queue's record.
  virtual FaultRecord& Faults(c10::Device device) = 0;

  // Waits, and throws any fault that a kernel has flagged.
  void Synchronize(c10::Device device) {
    Wait(device);
    Faults(device).ThrowIfRaised();
  }
};

// `backend` must stay alive for the rest of the process.
void RegisterDeviceBackend(c10::DeviceType type, DeviceBackend* backend);

// These load a GPU's library, if it was built, when they are first asked about its type.
int DeviceCount(c10::DeviceType type);
std::optional<std::string> WhyUnavailable(c10::Device device);
// For a device other than the CPU. Throws an error that says why, if it cannot be used.
DeviceBackend& BackendFor(c10::Device device);
// Waits for `device` while another error is on its way, and drops any that it has to report.
void DrainQuietly(c10::Device device) noexcept;
// The calling thread's context for work outside a net.
caffe2::BaseContext& DefaultContext(c10::Device device);

}  // namespace c2bridge
