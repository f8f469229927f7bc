#pragma once

#include <string>
#include <string_view>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"

namespace c2bridge {

// Offers to nets on the context's device every built-in operator that has a kernel there.
template <class Context>
void ExportBuiltins() {
  constexpr std::string_view kNamespace = "c2bridge::";
  constexpr DeviceType kDevice = Context::GetDeviceType();
  const c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (!name.name.starts_with(kNamespace)) continue;
    const std::string type = name.name.substr(kNamespace.size());
    const c10::OperatorHandle op = dispatcher.findSchemaOrThrow(name.name, name.overload_name);
    if (op.table().HasKernelOn(kDevice)) {
      caffe2::RegisterBuiltinCreator(kDevice, type, caffe2::createC10OperatorWrapper<Context>(op));
    }
  }
}

}  // namespace c2bridge
