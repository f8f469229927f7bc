#pragma once

#include <span>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/c10_bridge/dispatch/traits.h"
#include "c2bridge/core/operator_base.h"

namespace c2bridge {

// Lends a node's output tensors to its kernel, and writes the results back to the blobs.
//
// A kernel gets an output that shares memory with an input only where the operator allows that.
// Otherwise it gets a spare, and the tensors then swap roles from run to run.
class OutputLender {
 public:
  explicit OutputLender(const caffe2::OperatorBase& node);

  void Lend(const c10::OperatorTraits& traits, std::vector<Tensor>& preallocated);
  // After a failure: returns what is left of the lent tensors.
  void TakeBack(std::vector<Tensor>& preallocated) const;

  // Moves the tensors out of `results`, flattening lists. Throws if an output has none.
  void Collect(std::span<c10::IValue> results);
  // Call once nothing else of the call refers to the collected tensors.
  void Store();

 private:
  Tensor ChooseForShared(int output, const c10::OperatorTraits& traits,
                         const std::vector<Tensor>& earlier);
  bool SharesWithOtherBlob(int output) const;

  const caffe2::OperatorBase* node_;
  std::vector<bool> is_also_input_;
  std::vector<Tensor> spares_;
  std::vector<Tensor> results_;
};

}  // namespace c2bridge
