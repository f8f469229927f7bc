// Bad values that only a kernel sees, such as an index out of range. A kernel on the CPU throws.
// One on a device cannot, so it flags the fault, and the net throws once it has waited for the
// device.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "c2bridge/core/error.h"
#include "c2bridge/core/macros.h"

namespace c2bridge {

class DeviceFault : public c10::Error {
 public:
  DeviceFault(std::string message, const void* context)
      : Error(std::move(message)), context_(context) {}

  // The address of the context whose kernel flagged it, which tells the node. It may be dangling.
  const void* context() const { return context_; }

 private:
  const void* context_;
};

// The first fault in a queue, in memory that both the device and the host can reach.
struct FaultRecord {
  // Call after waiting for the queue.
  void ThrowIfRaised() {
    if (std::exchange(is_raised, 0) != 0) throw DeviceFault(Format(pattern, value, limit), context);
  }

  int is_raised = 0;
  const char* pattern = nullptr;
  const void* context = nullptr;
  int64_t value = 0, limit = 0;
};

// What a kernel holds to flag one kind of fault. `pattern` is a literal, with up to two `{}`.
struct FaultFlag {
  C2B_HOST_DEVICE void Raise(int64_t value = 0, int64_t limit = 0) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    if (atomicExch(&record->is_raised, 1) != 0) return;
#else
    if (std::exchange(record->is_raised, 1) != 0) return;
#endif
    record->pattern = pattern;
    record->context = context;
    record->value = value;
    record->limit = limit;
  }

  FaultRecord* record;
  const char* pattern;
  const void* context;
};

}  // namespace c2bridge
