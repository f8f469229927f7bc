#pragma once

#include <string>
#include <vector>

#include "c2bridge/core/proto_fwd.h"
#include "c2bridge/core/workspace.h"

namespace c2bridge {

// The blobs that a caller's inputs go to by position, in the order in which the net declares them,
// or else reads them. `weights` holds what the init net made.
//
// Every blob that the net reads and the init net does not fill is among them. But init nets often
// fill the input too. So where a layer or an output depends on none of the inputs found so far, its
// data is traced back to a filled blob, past all operands that operators mark as weights. A blob
// that may as well be a weight is left out, and can be fed by name.
std::vector<std::string> FindPositionalInputs(const caffe2::NetDef& net,
                                              const std::vector<std::string>& outputs,
                                              const caffe2::Workspace& weights);

}  // namespace c2bridge
