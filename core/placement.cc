#include "c2bridge/core/placement.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/error.h"
#include "c2bridge/core/logging.h"
#include "c2bridge/core/nested_nets.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using Numbering = std::pair<c10::DeviceType, int>;
constexpr auto kNumberings = std::to_array<Numbering>({
    {c10::kCPU, caffe2::PROTO_CPU},
    {c10::kCUDA, caffe2::PROTO_CUDA},
    {c10::kHIP, caffe2::PROTO_HIP},
    {c10::DeviceType::OnlyForTest, caffe2::PROTO_ONLY_FOR_TEST},
});

constinit std::atomic<int64_t> cpu_fallbacks = 0;

}  // namespace

c10::Device ResolveDevice(const caffe2::DeviceOption& option) {
  C2B_CHECK(caffe2::DeviceTypeProto_IsValid(option.device_type()), "there is no device type {}",
            option.device_type());
  const auto* numbering = std::ranges::find(kNumberings, option.device_type(), &Numbering::second);
  if (numbering == kNumberings.end() || numbering->first == c10::kCPU) return c10::kCPU;

  C2B_CHECK(option.device_id() >= 0 && option.device_id() <= c10::Device::kMaxIndex,
            "device_id must be 0 to {}, not {}", c10::Device::kMaxIndex, option.device_id());
  const c10::Device wanted(numbering->first, option.device_id());
  const auto reason = WhyUnavailable(wanted);
  if (!reason) return wanted;
  WarnOnce(Format("using the CPU for work placed on {}: {}", wanted.type(), *reason));
  return c10::kCPU;
}

void SetDevice(c10::Device device, caffe2::DeviceOption& option) {
  const auto* numbering = std::ranges::find(kNumberings, device.type(), &Numbering::first);
  C2B_CHECK(numbering != kNumberings.end(), "nets cannot run on {}", device);
  option.set_device_type(numbering->second);
  option.set_device_id(device.index());
}

void MoveNet(c10::Device device, caffe2::NetDef& net) {
  SetDevice(device, *net.mutable_device_option());
  for (caffe2::OperatorDef& op : *net.mutable_op()) {
    SetDevice(device, *op.mutable_device_option());
    ParseNestedNets(op);
    for (caffe2::Argument& argument : *op.mutable_arg()) {
      if (argument.has_n()) MoveNet(device, *argument.mutable_n());
      for (caffe2::NetDef& nested : *argument.mutable_nets()) MoveNet(device, nested);
    }
  }
}

void PushDownDeviceOption(caffe2::NetDef& net) {
  if (!net.has_device_option()) return;
  for (caffe2::OperatorDef& op : *net.mutable_op()) {
    caffe2::DeviceOption merged = net.device_option();
    merged.MergeFrom(op.device_option());
    *op.mutable_device_option() = std::move(merged);
  }
  net.clear_device_option();
}

void CountCpuFallback(std::string_view operator_type, c10::DeviceType wanted) {
  cpu_fallbacks.fetch_add(1, std::memory_order_relaxed);
  WarnOnce(Format("{} runs on the CPU: it has no {} kernel for its inputs", operator_type, wanted));
}

int64_t CpuFallbackCount() { return cpu_fallbacks.load(std::memory_order_relaxed); }

}  // namespace c2bridge
