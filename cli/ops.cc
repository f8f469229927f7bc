#include "c2bridge/cli/ops.h"

#include <fmt/core.h>

#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/operator_registry.h"

namespace c2bridge::cli {

void ListOperators(const std::vector<std::string>& types) {
  constexpr std::array kDevices{c10::kCPU, c10::kCUDA, c10::kHIP};
  for (const DeviceType device : kDevices) DeviceCount(device);  // Loads the device's kernels.

  for (const std::string& type : types.empty() ? caffe2::RegisteredOperators() : types) {
    std::vector<DeviceType> devices(kDevices.begin(), kDevices.end());
    std::erase_if(devices,
                  [&](DeviceType device) { return !caffe2::FindOperatorCreator(device, type); });
    C2B_CHECK(!devices.empty(), "unknown operator {}", Quoted(type));
    const auto op = FindC10Operator(type);
    fmt::print("{:22} {:13} {}\n", type, Join(devices, ","),
               op ? ToString(op->schema().WithPreallocatedOutputs(false)) : "(a class)");
  }
}

}  // namespace c2bridge::cli
