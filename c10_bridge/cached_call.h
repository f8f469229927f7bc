#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/binding.h"
#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/c10_bridge/output_lender.h"
#include "c2bridge/core/context.h"
#include "c2bridge/core/operator_base.h"

namespace c2bridge {

// The work of C10OperatorWrapper, apart from its context's type: one node's call of one c10
// operator, with a cached stack and a cached kernel.
//
// A steady run allocates nothing, parses nothing and looks up no string. A failed run leaves the
// next one unharmed. Threads that run the same node take turns.
class CachedCall {
 public:
  // Binds the arguments. The node's inputs need not be filled yet.
  CachedCall(const c10::OperatorHandle& op, caffe2::OperatorBase& node);

  // Runs on the context's device, or on the CPU where the operator or its inputs call for that.
  void Run(caffe2::BaseContext& context);

  std::string InputRole(int input) const { return binding_.InputRole(input); }

 private:
  void RunOn(caffe2::BaseContext& context);
  void Follow(const c10::OperatorTable& table);
  void PushInputs(Device device);
  void SelectKernel(DeviceType device);
  bool IsShapeArithmetic() const;

  c10::OperatorHandle op_;
  caffe2::OperatorBase* node_;
  std::mutex mutex_;
  const c10::OperatorTable* table_;
  Binding binding_;
  OutputLender lender_;

  const c10::Kernel* kernel_ = nullptr;
  c10::OperatorKernel* state_ = nullptr;
  // By kernel id, so that a node whose element types alternate keeps each kernel's state.
  std::vector<std::pair<size_t, std::unique_ptr<c10::OperatorKernel>>> states_;
};

}  // namespace c2bridge
