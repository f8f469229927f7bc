#include "c2bridge/c10_bridge/dispatch/traits.h"

namespace c10::inline c2b {

void OperatorTraits::Merge(const OperatorTraits& later) {
  if (later.inference) inference = later.inference;
  if (later.cost) cost = later.cost;
  if (later.gradient) gradient = later.gradient;
  if (later.decomposition) decomposition = later.decomposition;
  if (later.inplace) inplace = later.inplace;
  if (!later.unmoved_inputs.empty()) unmoved_inputs = later.unmoved_inputs;
  if (!later.weights.empty()) weights = later.weights;
  if (later.placement != Placement::kOnDevice) placement = later.placement;
}

}  // namespace c10::inline c2b
