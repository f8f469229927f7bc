#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/core/operator_base.h"

namespace c2bridge {

// Names a c10 operator that need not be registered yet: by its name ("ns::op" or
// "ns::op.overload"), by a function that returns its handle, or by the handle.
class LateOperatorHandle {
 public:
  LateOperatorHandle(const char* name) : name_(name) {}
  LateOperatorHandle(std::string name) : name_(std::move(name)) {}
  LateOperatorHandle(const c10::OperatorHandle& op) : name_(ToString(op.operator_name())) {}
  template <std::invocable Function>
  LateOperatorHandle(Function get) : get_(std::move(get)) {}

  std::optional<c10::OperatorHandle> Find() const;
  // Throws if the operator is not registered.
  c10::OperatorHandle Get() const;

 private:
  std::string name_;
  std::function<c10::OperatorHandle()> get_;
};

// The OperatorCreator behind every macro that offers a c10 operator to nets.
struct WrapperCreator {
  using Node = std::unique_ptr<caffe2::OperatorBase>;

  Node operator()(const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace) const;

  LateOperatorHandle op;
  Node (*wrap)(const c10::OperatorHandle&, const caffe2::SharedOperatorDef&, caffe2::Workspace*);
};

}  // namespace c2bridge
