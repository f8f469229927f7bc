// What a net reads and writes, from its operators alone: declarations are often wrong.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "c2bridge/core/proto_fwd.h"

namespace c2bridge {

// The blobs that are read before they are written, in the order of their first use.
std::vector<std::string> ReadBeforeWritten(const caffe2::NetDef& net);

// The net's external outputs or, if it declares none, the blobs whose last value no operator reads.
std::vector<std::string> OutputsOf(const caffe2::NetDef& net);

// Throws one error that names every blob that is read before it is written and is not available.
void CheckInputsAvailable(const caffe2::NetDef& net,
                          const std::function<bool(const std::string&)>& is_available);

}  // namespace c2bridge
