// Operators that work on blobs and nets rather than on values, and so are classes.
#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "c2bridge/core/net.h"
#include "c2bridge/core/operator_base.h"
#include "c2bridge/core/workspace.h"

namespace c2bridge {

// How many inputs or outputs a node takes.
struct Count {
  static constexpr int kAny = std::numeric_limits<int>::max();

  int least, most;
};

// A net within a node. It is built once, and a run does not wait for any device.
class Subnet {
 public:
  Subnet(std::shared_ptr<const caffe2::NetDef> def, caffe2::Workspace* workspace)
      : net_(std::move(def), workspace), operators_(net_.GetOperators()) {}

  void Run() const;
  const std::vector<caffe2::OperatorBase*>& operators() const { return operators_; }

 private:
  caffe2::NetBase net_;
  std::vector<caffe2::OperatorBase*> operators_;
};

// A node that has no kernel of its own, and so is at home on every device.
class ControlNode : public caffe2::OperatorBase {
 public:
  bool Run(int /*stream_id*/) final { return RunAndWait(); }
  bool RunAsync(int stream_id) final;
  Device device() const final { return device_; }
  bool RunsIn(const void* context) const final;

 protected:
  ControlNode(const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace, Count inputs,
              Count outputs);

  // Queues the work. Threads take turns.
  virtual void Execute() = 0;

  // Throws if the argument holds no net.
  std::shared_ptr<const caffe2::NetDef> NetArgument(std::string_view name) const;
  // Builds the net in that argument, on this node's device unless it names another.
  const Subnet* AddSubnet(std::string_view argument, caffe2::Workspace* workspace);

  // The input where it is. Throws unless it is a tensor.
  const Tensor& InputTensor(int index) const;
  // This node's device, if that can hold the tensor.
  Device PlaceFor(const Tensor& tensor) const {
    return tensor.IsType<std::string>() ? c10::kCPU : device_;
  }

 private:
  Device device_;
  std::vector<std::unique_ptr<Subnet>> subnets_;
  std::vector<Device> other_devices_;  // The outer net does not know that it should wait for these.
  std::mutex mutex_;
};

// Offers the class to nets as `type`. Returns true, for static variables.
template <class Node>
bool RegisterNode(const std::string& type) {
  caffe2::RegisterBuiltinCreator(
      c10::kCPU, type, [](const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace) {
        return std::make_unique<Node>(def, workspace);
      });
  return true;
}

}  // namespace c2bridge
