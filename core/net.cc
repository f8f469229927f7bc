#include "c2bridge/core/net.h"

#include <algorithm>
#include <utility>

#include "c2bridge/core/data_flow.h"
#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/logging.h"
#include "c2bridge/core/operator_base.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/core/workspace.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace caffe2 {
namespace {

std::shared_ptr<const NetDef> WithDevicesOnOperators(std::shared_ptr<const NetDef> def) {
  if (!def->has_device_option()) return def;
  auto copy = std::make_shared<NetDef>(*def);
  c2bridge::PushDownDeviceOption(*copy);
  return copy;
}

}  // namespace

NetBase::NetBase(std::shared_ptr<const NetDef> def, Workspace* workspace)
    : def_(WithDevicesOnOperators(std::move(def))) {
  CheckOperatorsExist({def_.get()});
  c2bridge::CheckInputsAvailable(*def_,
                                 [&](const std::string& name) { return workspace->HasBlob(name); });
  for (int position = 0; position < def_->op_size(); ++position) {
    const SharedOperatorDef op_def({def_, &def_->op(position)});
    const c10::Device device =
        operators_.emplace_back(CreateOperator(op_def, workspace, def_.get(), position))->device();
    if (!device.is_cpu() && std::ranges::count(devices_to_await_, device) == 0) {
      devices_to_await_.push_back(device);
    }
  }
}

NetBase::~NetBase() = default;

void NetBase::RunOperators() {
  size_t position = 0;
  try {
    for (; position < operators_.size(); ++position) {
      if (!operators_[position]->RunAsync()) throw c2bridge::OperatorReturnedFalse();
    }
  } catch (const std::exception&) {
    RethrowAt(position);
  }
}

void NetBase::RethrowAt(size_t position) const {
  const OperatorBase& op = *operators_[position];
  c2bridge::RethrowAt(c2bridge::NodeText(op.def(), def_.get(), static_cast<int>(position)),
                      op.OperandsText());
}

void NetBase::AwaitDevices() {
  try {
    for (const c10::Device device : devices_to_await_) {
      c2bridge::BackendFor(device).Synchronize(device);
    }
  } catch (const c2bridge::DeviceFault& fault) {
    for (size_t position = 0; position < operators_.size(); ++position) {
      if (operators_[position]->RunsIn(fault.context())) RethrowAt(position);
    }
    throw;
  } catch (const std::exception&) {
    c2bridge::RethrowAt(c2bridge::NetText(*def_));
  }
}

void NetBase::RunOrThrow() {
  try {
    RunOperators();
    AwaitDevices();
  } catch (const std::exception&) {
    // The next run must not inherit this one's queued work or flagged errors.
    std::ranges::for_each(devices_to_await_, c2bridge::DrainQuietly);
    throw;
  }
}

bool NetBase::Run() {
  try {
    RunOrThrow();
    return true;
  } catch (const c2bridge::OperatorReturnedFalse& failure) {
    c2bridge::Warn(failure.msg());
    return false;
  }
}

const std::string& NetBase::Name() const { return def_->name(); }

std::vector<OperatorBase*> NetBase::GetOperators() const {
  std::vector<OperatorBase*> operators;
  operators.reserve(operators_.size());
  for (const auto& op : operators_) operators.push_back(op.get());
  return operators;
}

inline namespace c2b {

std::unique_ptr<NetBase> CreateNet(const NetDef& def, Workspace* workspace) {
  return std::make_unique<NetBase>(std::make_shared<const NetDef>(def), workspace);
}

}  // namespace c2b
}  // namespace caffe2
