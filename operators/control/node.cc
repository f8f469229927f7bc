#include "c2bridge/operators/control/node.h"

#include <algorithm>

#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/nested_nets.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/operators/control/blob_values.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

void CheckCount(int given, Count count, std::string_view noun) {
  C2B_CHECK(given == count.least || count.least != count.most, "it takes {}, not {}",
            Counted(count.least, noun), given);
  C2B_CHECK(given >= count.least, "it takes at least {}, not {}", Counted(count.least, noun),
            given);
  C2B_CHECK(given <= count.most, "it takes at most {}, not {}", Counted(count.most, noun), given);
}

}  // namespace

void Subnet::Run() const {
  for (int position = 0; position < std::ssize(operators_); ++position) {
    caffe2::OperatorBase& op = *operators_[position];
    try {
      if (!op.RunAsync()) throw OperatorReturnedFalse();
    } catch (const DeviceFault&) {
      throw;  // An earlier node flagged it, which the outermost net finds.
    } catch (const std::exception&) {
      RethrowAt(NodeText(op.def(), &net_.debug_def(), position), op.OperandsText());
    }
  }
}

ControlNode::ControlNode(const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace,
                         Count inputs, Count outputs)
    : OperatorBase(def, workspace), device_(ResolveDevice(def->device_option())) {
  CheckCount(InputSize(), inputs, "input");
  CheckCount(OutputSize(), outputs, "output");
}

bool ControlNode::RunAsync(int /*stream_id*/) {
  const std::scoped_lock lock(mutex_);
  try {
    Execute();
    for (const Device device : other_devices_) BackendFor(device).Synchronize(device);
  } catch (const std::exception&) {
    std::ranges::for_each(other_devices_, DrainQuietly);
    throw;
  }
  return true;
}

bool ControlNode::RunsIn(const void* context) const {
  return std::ranges::any_of(subnets_, [&](const auto& subnet) {
    return std::ranges::any_of(subnet->operators(),
                               [&](const auto* op) { return op->RunsIn(context); });
  });
}

std::shared_ptr<const caffe2::NetDef> ControlNode::NetArgument(std::string_view name) const {
  auto net = NestedNet(def(), name);
  C2B_CHECK(net, "argument {} must hold a net", name);
  return net;
}

const Subnet* ControlNode::AddSubnet(std::string_view argument, caffe2::Workspace* workspace) {
  auto net = NetArgument(argument);
  if (def().has_device_option()) {
    auto placed = std::make_shared<caffe2::NetDef>(*net);
    *placed->mutable_device_option() = device_option();
    placed->mutable_device_option()->MergeFrom(net->device_option());
    net = std::move(placed);
  }
  const auto& subnet = subnets_.emplace_back(std::make_unique<Subnet>(std::move(net), workspace));
  for (const OperatorBase* op : subnet->operators()) {
    const Device device = op->device();
    if (!device.is_cpu() && device != device_ && std::ranges::count(other_devices_, device) == 0)
      other_devices_.push_back(device);
  }
  return subnet.get();
}

const Tensor& ControlNode::InputTensor(int index) const {
  return TensorIn(InputBlob(index), def().input(index));
}

}  // namespace c2bridge
