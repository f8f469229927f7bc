#pragma once

#include <memory>

#include "c2bridge/c10_bridge/dispatch/dispatcher.h"
#include "c2bridge/core/operator_base.h"

namespace c2bridge {

// A node that runs the operator's decomposition, if it has one and no kernel for the node's
// device. Otherwise null.
std::unique_ptr<caffe2::OperatorBase> DecomposeIfKernelless(const c10::OperatorHandle& op,
                                                            const caffe2::SharedOperatorDef& def,
                                                            caffe2::Workspace* workspace);

// Applies a decomposition, and throws if it leaves an output unwritten or never ends.
// `use` gets the operators, which have the node's DeviceOption.
void WithDecomposition(const c10::OperatorTraits& traits, const caffe2::OperatorDef& def,
                       FunctionRef<void(const std::vector<caffe2::OperatorDef>&)> use);

}  // namespace c2bridge
