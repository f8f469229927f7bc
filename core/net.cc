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

void NetBase::RunOrThrow() {
  size_t position = 0;
  try {
    for (; position < operators_.size(); ++position) {
      if (!operators_[position]->RunAsync()) throw c2bridge::OperatorReturnedFalse();
    }
    for (const c10::Device device : devices_to_await_)
      c2bridge::BackendFor(device).Synchronize(device);
  } catch (const c2bridge::DeviceFault& fault) {
    const auto flagged_it = [&](const auto& op) { return op->RunsIn(fault.context()); };
    RethrowAt(std::ranges::find_if(operators_, flagged_it) - operators_.begin());
  } catch (const std::exception&) {
    RethrowAt(position);
  }
}

void NetBase::RethrowAt(size_t position) const {
  // The next run must not inherit this one's queued work or flagged faults.
  std::ranges::for_each(devices_to_await_, c2bridge::DrainQuietly);
  if (position == operators_.size()) c2bridge::RethrowAt(c2bridge::NetText(*def_));
  const OperatorBase& op = *operators_[position];
  c2bridge::RethrowAt(c2bridge::NodeText(op.def(), def_.get(), static_cast<int>(position)),
                      op.OperandsText());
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
