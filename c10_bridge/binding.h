#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/function_schema.h"
#include "c2bridge/c10_bridge/dispatch/stack.h"
#include "c2bridge/core/proto_fwd.h"

namespace c2bridge {

// A schema matched against an OperatorDef: a stack with the constant arguments in place, and the
// slots that the node's inputs go to.
//
// `Tensor`, `Tensor?` and `Tensor[]` take the inputs in order. Other arguments go by name or take
// their defaults, and `str engine` gets the node's engine.
class Binding {
 public:
  // Throws if the node's inputs, outputs or arguments do not fit.
  Binding(const c10::FunctionSchema& schema, const caffe2::OperatorDef& def);

  const c10::FunctionSchema& schema() const { return *schema_; }
  c10::Stack& stack() { return stack_; }
  // Null if the schema does not take them.
  std::vector<Tensor>* preallocated_outputs() const { return preallocated_; }

  // The stack borrows `tensor`, which must live until Reset().
  void SetInput(int input, const Tensor& tensor) {
    const InputSlot& slot = inputs_[input];
    if (slot.list == nullptr) {
      stack_[slot.argument].Borrow(tensor);
    } else {
      slot.list->push_back(tensor);
    }
  }
  // Drops the results, and lets go of the inputs and the preallocated outputs.
  void Reset() {
    while (stack_.size() > argument_count_) stack_.pop_back();
    for (const auto& list : lists_) list.clear();
  }

  // Puts the constant arguments on the stack, afresh.
  void BindArguments(const caffe2::OperatorDef& def);

  // The schema's name for an input.
  std::string InputRole(int input) const;

 private:
  struct InputSlot {
    size_t argument;
    std::vector<Tensor>* list;  // Null unless the argument is a `Tensor[]`.
  };

  void BindInputs(int count);
  std::vector<Tensor>* PutList(size_t argument);

  const c10::FunctionSchema* schema_;
  size_t argument_count_;
  c10::Stack stack_;
  std::vector<InputSlot> inputs_;
  std::vector<c10::List<Tensor>> lists_;
  std::vector<Tensor>* preallocated_ = nullptr;
};

}  // namespace c2bridge
