#include "c2bridge/cli/ops.h"

#include <fmt/core.h>

#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/operator_registry.h"

namespace c2bridge::cli {

void ListOperators(const std::vector<std::string>& types) {
  constexpr std::array kDevices{c10::kCPU, c10::kCUDA, c10::kHIP};
  for (const DeviceType device : kDevices) DeviceCount(device);  // Loads the device's kernels.

  for (const std::string& type : types) {
    std::vector<DeviceType> devices(kDevices.begin(), kDevices.end());
    std::erase_if(devices,
                  [&](DeviceType device) { return !caffe2::FindOperatorCreator(device, type); });
    C2B_CHECK(!devices.empty(), "unknown operator {}", Quoted(type));
    const auto op = FindC10Operator(type);
    fmt::print("{:22} {:13} {}\n", type, Join(devices, ","),
               op ? ToString(op->schema().WithPreallocatedOutputs(false)) : "(a class)");
  }
}

void PrintOperatorReference(const std::vector<std::string>& types) {
  fmt::print(
      "# Operators\n\n"
      "These {} operators are built in. `c2bridge ops --markdown` writes this page, and `c2bridge "
      "ops`\n"
      "shows which have GPU kernels. Tensors are a node's inputs and outputs in order, and `?` "
      "marks an\n"
      "optional one. The rest are its arguments. A class works on whole blobs or nested nets, and "
      "takes\n"
      "Caffe2's arguments.\n\n"
      "| Operator | Schema |\n| --- | --- |\n",
      types.size());
  for (const std::string& type : types) {
    const auto op = FindC10Operator(type);
    const std::string schema = op ? ToString(op->schema().WithPreallocatedOutputs(false)) : "";
    fmt::print("| {} | {} |\n", type, op ? '`' + schema.substr(schema.find('(')) + '`' : "A class");
  }
}

}  // namespace c2bridge::cli
