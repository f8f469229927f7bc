// Which device a node runs on.
#pragma once

#include <cstdint>
#include <string_view>

#include "c2bridge/core/device.h"
#include "c2bridge/core/proto_fwd.h"

namespace c2bridge {

// The device that `option` asks for if this machine has it. Otherwise the CPU, with one notice.
// Types that were other CPU libraries or phone GPUs (IDEEP, OPENGL and so on) are the CPU too.
c10::Device ResolveDevice(const caffe2::DeviceOption& option);

// Sets the type and the index, and keeps the rest.
void SetDevice(c10::Device device, caffe2::DeviceOption& option);

// Puts every operator on `device`, in nested nets too.
void MoveNet(c10::Device device, caffe2::NetDef& net);

// Moves the net's DeviceOption into its operators, whose own fields win.
void PushDownDeviceOption(caffe2::NetDef& net);

// Notes one run on the CPU of an operator that was placed on `wanted`. Warns once for each type.
void CountCpuFallback(std::string_view operator_type, c10::DeviceType wanted);
int64_t CpuFallbackCount();

}  // namespace c2bridge
