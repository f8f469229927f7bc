#include "c2bridge/core/data_flow.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "c2bridge/core/nested_nets.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

// Whether the last output is a scope, which is never a result.
bool EndsWithScope(const caffe2::OperatorDef& op) {
  return op.type() == "RecurrentNetwork" || op.type() == "Do" || op.type() == "CreateScope";
}

}  // namespace

std::vector<std::string> ReadBeforeWritten(const caffe2::NetDef& net) {
  return FootprintOf(net).reads;
}

std::vector<std::string> OutputsOf(const caffe2::NetDef& net) {
  std::vector<std::string> names(net.external_output().begin(), net.external_output().end());
  if (!names.empty()) return names;
  std::unordered_set<std::string> seen;
  for (const caffe2::OperatorDef& op : std::views::reverse(net.op())) {
    if (EndsWithScope(op) && !op.output().empty()) seen.insert(*op.output().rbegin());
    for (const std::string& name : std::views::reverse(op.output())) {
      if (seen.insert(name).second) names.push_back(name);
    }
    const std::vector<std::string> reads = FootprintOf(op).reads;
    seen.insert(reads.begin(), reads.end());
  }
  std::ranges::reverse(names);
  return names;
}

void CheckInputsAvailable(const caffe2::NetDef& net,
                          const std::function<bool(const std::string&)>& is_available) {
  std::vector<std::string> unfed = ReadBeforeWritten(net);
  std::erase_if(unfed, is_available);
  C2B_CHECK(unfed.empty(), "{} has {}: {}", NetText(net), Counted(unfed.size(), "unfed input"),
            QuotedList(unfed));
}

}  // namespace c2bridge
