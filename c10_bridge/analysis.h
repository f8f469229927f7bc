// What a node would do, without running it. Each answer comes from the operator's own trait if it
// has one, then from its plan, then from its decomposition. Nothing is returned if none can tell.
//
// Inputs are meta tensors, or host tensors where their values are known. Inputs that the operator
// would refuse are an error here too.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/traits.h"
#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/tensor.h"

namespace c2bridge {

// Meta tensors, or host tensors where the values follow from the shapes.
std::optional<std::vector<Tensor>> InferOutputs(const caffe2::OperatorDef& def,
                                                ArrayRef<Tensor> inputs);

using NamedTensors = std::map<std::string, Tensor>;
// InferOutputs() with the inputs from `blobs` and the outputs put there. False if they are unknown.
bool InferInto(const caffe2::OperatorDef& def, NamedTensors& blobs);

// A plan that does not count its operations is taken to need one for each output element.
std::optional<c10::Cost> InferCost(const caffe2::OperatorDef& def, ArrayRef<Tensor> inputs);

}  // namespace c2bridge
