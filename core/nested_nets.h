// The nets that control-flow operators hold in their arguments, and the blobs that they touch.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "c2bridge/core/proto_fwd.h"

namespace c2bridge {

// The net in that argument, which may be a message or, in older models, text. Null if there is
// none. `op` must outlive it.
std::shared_ptr<const caffe2::NetDef> NestedNet(const caffe2::OperatorDef& op,
                                                std::string_view argument);
// All that `op` may run. A RecurrentNetwork's backward step is not among them.
std::vector<std::shared_ptr<const caffe2::NetDef>> NestedNets(const caffe2::OperatorDef& op);
// Turns those that are text into messages, at every depth.
void ParseNestedNets(caffe2::OperatorDef& op);

// The blobs of its workspace that an operator or a net touches, declared or not.
struct Footprint {
  // Adds what runs afterwards.
  void Append(const Footprint& later);
  bool Reads(const std::string& name) const;

  std::vector<std::string> reads;  // Before they are written, in the order of their first use.
  std::set<std::string> writes;
  std::set<std::string> skippable_writes;  // Those whose first write depends on a condition.
};

Footprint FootprintOf(const caffe2::OperatorDef& op);
Footprint FootprintOf(const caffe2::NetDef& net);

// Pairs of a name within a Do's net and the name outside that it stands for.
std::vector<std::pair<std::string, std::string>> DoBindings(const caffe2::OperatorDef& op);
// The blobs that an ONNXWhile sets for `body`: the iteration, the condition and the carried values.
std::vector<std::string> LoopVariables(const caffe2::OperatorDef& op, const caffe2::NetDef& body);

}  // namespace c2bridge
