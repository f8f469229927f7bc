#include "c2bridge/core/operator_base.h"

#include <algorithm>

#include "c2bridge/core/device_backend.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/core/workspace.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace caffe2 {

using c2bridge::Format;
using c2bridge::Quoted;

OperatorBase::OperatorBase(const OperatorDef& def, Workspace* workspace)
    : OperatorBase(SharedOperatorDef(std::make_shared<const OperatorDef>(def)), workspace) {}

OperatorBase::OperatorBase(const SharedOperatorDef& def, Workspace* workspace)
    : def_(def), arguments_(*def) {
  std::vector<std::string> missing;
  for (const std::string& name : def->input()) {
    inputs_.push_back(kept_blobs_.emplace_back(workspace->FindBlob(name)).get());
    if (inputs_.back() == nullptr) missing.push_back(name);
  }
  C2B_CHECK(missing.empty(), "{}: {}", c2bridge::Counted(missing.size(), "unfed input"),
            c2bridge::QuotedList(missing));
  for (const std::string& name : def->output()) {
    outputs_.push_back(workspace->CreateBlob(name));
    kept_blobs_.push_back(workspace->FindBlob(name));
  }
}

const std::string& OperatorBase::type() const { return def_->type(); }
const std::string& OperatorBase::engine() const { return def_->engine(); }
const DeviceOption& OperatorBase::device_option() const { return def_->device_option(); }

std::string OperatorBase::OperandsText() const {
  std::vector<std::string> operands;
  for (int index = 0; index < InputSize(); ++index) {
    const std::string role = InputRole(index);
    operands.push_back(Format("{}{} {}", role.empty() ? "" : role + " = ",
                              Quoted(def_->input(index)), InputBlob(index)));
  }
  for (const Argument& argument : def_->arg()) {
    operands.push_back(Format("{} = {}", argument.name(), c2bridge::ValueText(argument)));
  }
  operands.push_back("writes " + c2bridge::QuotedList(def_->output()));
  return c2bridge::Join(operands, "; ");
}

at::Tensor* OperatorBase::OutputTensor(int index, c10::IntArrayRef shape,
                                       c10::TensorOptions options) {
  const c2bridge::Shape kept_shape(shape);  // It may belong to the tensor that is replaced.
  at::Tensor& tensor =
      OutputOn(index, options.has_device() ? DeviceOfType(options.device().type()) : device());
  tensor.Reset(kept_shape, options.dtype().toScalarType());
  return &tensor;
}

void OperatorBase::CountFallback(c10::DeviceType wanted) const {
  c2bridge::CountCpuFallback(type(), wanted);
}

bool OperatorBase::RunAndWait() {
  try {
    const bool succeeded = RunAsync();
    if (!device().is_cpu()) c2bridge::BackendFor(device()).Synchronize(device());
    return succeeded;
  } catch (const std::exception&) {
    c2bridge::DrainQuietly(device());
    c2bridge::RethrowAt(c2bridge::NodeText(def_, nullptr, 0), OperandsText());
  }
}

const at::Tensor& OperatorBase::StagedInput(int index, c10::Device device) {
  const Blob& blob = InputBlob(index);
  C2B_CHECK(!blob.empty(), "input {} was never fed or filled", Quoted(def_->input(index)));
  C2B_CHECK(blob.tensor().defined(), "input {} holds {}, not a tensor", Quoted(def_->input(index)),
            blob);
  const at::Tensor& source = blob.tensor();
  staged_.resize(inputs_.size());
  StagedCopy& copy = staged_[index];
  const auto is_unchanged = [](const at::Tensor& tensor, c2bridge::Stamp then) {
    return !then.exposed && tensor.stamp() == then;
  };
  const bool is_there = copy.tensor.defined() && copy.tensor.device() == device;
  if (is_there && is_unchanged(source, copy.source) && is_unchanged(copy.tensor, copy.own) &&
      source.shape() == copy.tensor.shape()) {
    return copy.tensor;
  }
  if (!is_there || !copy.tensor.is_unique()) copy = {.tensor = at::Tensor(device)};
  copy.tensor.CopyFrom(source, /*async=*/true);
  copy.source = source.stamp();
  copy.own = copy.tensor.stamp();
  return copy.tensor;
}

void OperatorBase::MoveInPlaceInput(Blob& blob, c10::Device device) {
  const auto input = std::ranges::find(inputs_, &blob);
  if (input == inputs_.end()) return;
  blob.SetTensor(StagedInput(static_cast<int>(input - inputs_.begin()), device));
}

}  // namespace caffe2
