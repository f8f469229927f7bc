#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "c2bridge/core/argument.h"
#include "c2bridge/core/blob.h"
#include "c2bridge/core/operator_registry.h"
#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/tensor.h"

namespace caffe2 {

// A node of a net: an OperatorDef bound to the blobs of a workspace.
class OperatorBase {
 public:
  // The inputs must exist in `workspace`, but may be empty. The outputs are created.
  OperatorBase(const OperatorDef& def, Workspace* workspace);
  OperatorBase(const SharedOperatorDef& def, Workspace* workspace);
  OperatorBase(const OperatorBase&) = delete;
  OperatorBase& operator=(const OperatorBase&) = delete;
  virtual ~OperatorBase() = default;

  // Runs the node by itself, and waits for its device. Errors name the operator and its operands.
  virtual bool Run(int stream_id = 0) = 0;
  // What a net calls: it need not wait, nor describe errors.
  virtual bool RunAsync(int stream_id = 0) { return Run(stream_id); }
  virtual c10::Device device() const { return c10::kCPU; }
  // Whether `context` is the one that its kernels run in.
  virtual bool RunsIn(const void* /*context*/) const { return false; }

  const OperatorDef& debug_def() const { return def_; }
  const OperatorDef& def() const { return def_; }
  bool has_debug_def() const { return true; }
  const std::string& type() const;
  const std::string& engine() const;
  const DeviceOption& device_option() const;

  // The inputs with their types and shapes, and the arguments, for messages.
  std::string OperandsText() const;
  // Each run then counts as a fallback to the CPU.
  void MarkAsFallbackFrom(c10::DeviceType wanted) { fallback_from_ = wanted; }

  const ArgumentHelper& arguments() const { return arguments_; }
  bool HasArgument(std::string_view name) const { return arguments_.HasArgument(name); }
  template <class T>
  T GetSingleArgument(std::string_view name, const T& default_value) const {
    return arguments_.GetSingleArgument<T>(name, default_value);
  }
  template <class T>
  std::vector<T> GetRepeatedArgument(std::string_view name,
                                     const std::vector<T>& default_value = {}) const {
    return arguments_.GetRepeatedArgument<T>(name, default_value);
  }
  template <class T>
  bool HasSingleArgumentOfType(std::string_view name) const {
    return arguments_.HasSingleArgumentOfType<T>(name);
  }

  int InputSize() const { return static_cast<int>(inputs_.size()); }
  int OutputSize() const { return static_cast<int>(outputs_.size()); }
  const std::vector<const Blob*>& Inputs() const { return inputs_; }
  const std::vector<Blob*>& Outputs() const { return outputs_; }
  const Blob& InputBlob(int index) const {
    C2B_CHECK(index >= 0 && index < InputSize(), "there is no input {}", index);
    return *inputs_[index];
  }
  Blob* OutputBlob(int index) const {
    C2B_CHECK(index >= 0 && index < OutputSize(), "there is no output {}", index);
    return outputs_[index];
  }
  bool IsInputOutputAlias(int input, int output) const {
    return &InputBlob(input) == OutputBlob(output);
  }

  // The input's tensor if it is on `device`, and otherwise a copy there, which is kept up to date.
  const at::Tensor& InputOn(int index, c10::Device device) {
    const at::Tensor& tensor = InputBlob(index).tensor();
    return tensor.defined() && tensor.device() == device ? tensor : StagedInput(index, device);
  }

  // The output's tensor on `device`. An output that is also an input keeps that input's values.
  at::Tensor& OutputOn(int index, c10::Device device) {
    Blob& blob = *OutputBlob(index);
    if (blob.tensor().defined() && blob.tensor().device() != device) MoveInPlaceInput(blob, device);
    return blob.TensorOn(device);
  }

  // Blobs of any type.
  template <class T>
  const T& Input(int index) const {
    return InputBlob(index).Get<T>();
  }
  template <class T>
  T* Output(int index) const {
    return OutputBlob(index)->GetMutable<T>();
  }
  template <class T>
  bool InputIsType(int index) const {
    return InputBlob(index).IsType<T>();
  }
  template <class T>
  bool OutputIsType(int index) const {
    return OutputBlob(index)->IsType<T>();
  }

  // Tensors on a type of device.
  template <class T>
  const T& Input(int index, c10::DeviceType type) {
    return static_cast<const T&>(InputOn(index, DeviceOfType(type)));
  }
  template <class T>
  T* Output(int index, c10::DeviceType type) {
    return static_cast<T*>(&OutputOn(index, DeviceOfType(type)));
  }
  bool InputIsTensorType(int index, c10::DeviceType type) const {
    return HoldsTensorOn(InputBlob(index), type);
  }
  bool OutputIsTensorType(int index, c10::DeviceType type) const {
    return HoldsTensorOn(*OutputBlob(index), type);
  }
  // On the node's device, unless `options` names another.
  at::Tensor* OutputTensor(int index, c10::IntArrayRef shape, c10::TensorOptions options);
  at::Tensor* OutputTensorCopyFrom(int index, c10::TensorOptions options, const at::Tensor& source,
                                   bool async = false) {
    at::Tensor* output = OutputTensor(index, source.shape(), options.dtype(source.dtype()));
    output->CopyFrom(source, async);
    return output;
  }
  at::Tensor OutputTensorOrUndefined(int index) const { return OutputBlob(index)->tensor(); }
  void SetOutputTensor(int index, at::Tensor tensor) const {
    OutputBlob(index)->SetTensor(std::move(tensor));
  }

 protected:
  // What errors call the input, such as "X". Empty if it has no such name.
  virtual std::string InputRole(int /*index*/) const { return {}; }

  void CountIfFallback() const {
    if (fallback_from_) CountFallback(*fallback_from_);
  }
  void CountFallback(c10::DeviceType wanted) const;
  // Run() for subclasses that override RunAsync().
  bool RunAndWait();

 private:
  struct StagedCopy {
    at::Tensor tensor;
    c2bridge::Stamp source;
    c2bridge::Stamp own;  // An operator may pass its input on, and the next one write it.
  };

  const at::Tensor& StagedInput(int index, c10::Device device);
  void MoveInPlaceInput(Blob& blob, c10::Device device);
  c10::Device DeviceOfType(c10::DeviceType type) const {
    return device().type() == type ? device() : c10::Device(type);
  }
  static bool HoldsTensorOn(const Blob& blob, c10::DeviceType type) {
    return blob.tensor().defined() && blob.tensor().device().type() == type;
  }

  SharedOperatorDef def_;
  ArgumentHelper arguments_;
  std::vector<const Blob*> inputs_;
  std::vector<Blob*> outputs_;
  std::vector<std::shared_ptr<Blob>> kept_blobs_;  // A workspace may drop them while we live.
  std::vector<StagedCopy> staged_;
  std::optional<c10::DeviceType> fallback_from_;
};

}  // namespace caffe2
