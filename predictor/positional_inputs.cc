#include "c2bridge/predictor/positional_inputs.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/core/data_flow.h"
#include "c2bridge/core/nested_nets.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

// Exporters fill an input with zeros, which a trained weight hardly ever is.
bool IsPlaceholder(const Tensor& tensor) {
  if (!tensor.defined() || tensor.numel() == 0) return true;
  if (tensor.IsType<std::string>()) return false;
  const Tensor host = tensor.OnHost();
  return std::ranges::all_of(std::span(static_cast<const char*>(host.read_raw()), host.nbytes()),
                             [](char byte) { return byte == 0; });
}

std::vector<int> WeightPositions(const caffe2::OperatorDef& op) {
  return FindTraits(op.type()).value_or(c10::OperatorTraits{}).weights;
}

// The blobs that layers within the nets of `op` take as weights.
void CollectNestedWeights(const caffe2::OperatorDef& op, std::set<std::string>& names) {
  for (const auto& net : NestedNets(op)) {
    for (const caffe2::OperatorDef& inner : net->op()) {
      for (const int position : WeightPositions(inner)) {
        if (position < inner.input_size()) names.insert(inner.input(position));
      }
      CollectNestedWeights(inner, names);
    }
  }
}

// Where a value comes from, weights aside.
struct Origin {
  bool is_fed = false;  // Whether it depends on an unfilled blob.
  // Otherwise the filled blobs that it depends on, first operands first.
  std::vector<std::string_view> filled;
};

class Finder {
 public:
  Finder(const caffe2::NetDef& net, const caffe2::Workspace& weights)
      : net_(&net), weights_(&weights) {
    for (const caffe2::OperatorDef& op : net.op()) Visit(op);
  }

  void NeedsData(const std::string& name) { demands_.push_back(OriginOf(name)); }

  // Valid as long as this is.
  std::set<std::string_view> FilledInputs() {
    const bool has_unfilled = !std::ranges::all_of(
        ReadBeforeWritten(*net_), [&](const std::string& name) { return weights_->HasBlob(name); });
    std::set<std::string_view> inputs;
    for (Origin& demand : demands_) {
      const auto is_input = [&](std::string_view name) { return inputs.contains(name); };
      if (demand.is_fed || std::ranges::any_of(demand.filled, is_input)) continue;
      std::erase_if(demand.filled,
                    [&](std::string_view name) { return parameters_.contains(name); });
      if (const auto chosen = Choose(demand.filled, has_unfilled || !inputs.empty()))
        inputs.insert(*chosen);
    }
    return inputs;
  }

 private:
  const Origin& OriginOf(const std::string& name) {
    const auto [entry, is_new] = origins_.try_emplace(name);
    if (is_new)
      entry->second =
          weights_->HasBlob(name) ? Origin{.filled = {entry->first}} : Origin{.is_fed = true};
    return entry->second;
  }

  void Visit(const caffe2::OperatorDef& op) {
    const std::vector<int> weight_positions = WeightPositions(op);
    std::set<std::string> nested_weights;
    CollectNestedWeights(op, nested_weights);
    const Footprint footprint = FootprintOf(op);  // Its reads start with the inputs.
    Origin merged;
    for (int position = 0; position < std::ssize(footprint.reads); ++position) {
      const std::string& operand = footprint.reads[position];
      const Origin& origin = OriginOf(operand);
      if (std::ranges::count(weight_positions, position) != 0 || nested_weights.contains(operand)) {
        parameters_.insert(origin.filled.begin(), origin.filled.end());
        continue;
      }
      if (!weight_positions.empty()) NeedsData(operand);
      merged.is_fed |= origin.is_fed;
      for (const std::string_view name : origin.filled) {
        if (std::ranges::count(merged.filled, name) == 0) merged.filled.push_back(name);
      }
    }
    // A layer's data has been asked for above, so its result needs no further tracing.
    if (merged.is_fed || !weight_positions.empty()) merged = {.is_fed = true};
    for (const std::string& name : footprint.writes) origins_[name] = merged;
  }

  // Which of the filled blobs behind one value is data, if that is clear.
  std::optional<std::string_view> Choose(const std::vector<std::string_view>& candidates,
                                         bool has_other_inputs) const {
    if (candidates.empty()) return std::nullopt;
    const auto tensor = [&](std::string_view name) { return weights_->GetBlob(name)->tensor(); };
    std::vector<std::string_view> zeros = candidates;
    std::erase_if(zeros, [&](std::string_view name) { return !IsPlaceholder(tensor(name)); });
    const auto by_zeros = zeros.size() == 1 ? std::optional(zeros[0]) : std::nullopt;
    if (has_other_inputs) return by_zeros;  // The rest may be constants.

    const std::string_view first = candidates.front();
    if (candidates.size() == 1) return first;
    // Caffe2's own convention, where the first operand bears it out. A table and its indices do
    // not.
    const auto is_like_first = [&](std::string_view name) {
      return tensor(name) && tensor(first) &&
             tensor(name).scalar_type() == tensor(first).scalar_type();
    };
    const bool leads = !net_->external_input().empty() && net_->external_input(0) == first &&
                       std::ranges::all_of(candidates, is_like_first);
    if (!leads) return by_zeros;
    return by_zeros.value_or(first) == first ? std::optional(first) : std::nullopt;
  }

  const caffe2::NetDef* net_;
  const caffe2::Workspace* weights_;
  std::map<std::string, Origin> origins_;  // The views in this class are of its keys.
  std::set<std::string_view> parameters_;
  std::vector<Origin> demands_;
};

}  // namespace

std::vector<std::string> FindPositionalInputs(const caffe2::NetDef& net,
                                              const std::vector<std::string>& outputs,
                                              const caffe2::Workspace& weights) {
  Finder finder(net, weights);
  for (const std::string& output : outputs) finder.NeedsData(output);
  const std::set<std::string_view> filled_inputs = finder.FilledInputs();

  std::vector<std::string> inputs = ReadBeforeWritten(net);
  std::erase_if(inputs, [&](const std::string& name) {
    return weights.HasBlob(name) && !filled_inputs.contains(name);
  });
  const auto& declared = net.external_input();
  std::ranges::stable_sort(inputs, {}, [&](const std::string& name) {
    return std::ranges::find(declared, name) - declared.begin();
  });
  return inputs;
}

}  // namespace c2bridge
