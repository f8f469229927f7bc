#include "c2bridge/c10_bridge/analysis.h"

#include <algorithm>

#include "c2bridge/c10_bridge/binding.h"
#include "c2bridge/c10_bridge/decomposed_operator.h"
#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::OperatorDef;
using Names = google::protobuf::RepeatedPtrField<std::string>;

struct Analysis {
  std::optional<std::vector<Tensor>> outputs;
  std::optional<c10::Cost> cost;
};

Analysis Analyze(const OperatorDef& def, ArrayRef<Tensor> inputs);

c10::Cost Traffic(const c10::OperatorTraits& traits, ArrayRef<Tensor> inputs,
                  ArrayRef<Tensor> outputs) {
  c10::Cost cost;
  for (size_t i = 0; i < inputs.size(); ++i) {
    cost.bytes_read += inputs[i].nbytes();
    if (std::ranges::count(traits.weights, i) != 0) cost.params_bytes += inputs[i].nbytes();
  }
  for (const Tensor& output : outputs) {
    cost.bytes_written += output.nbytes();
    cost.flops += output.numel();
  }
  return cost;
}

Analysis FromPlan(const c10::OperatorTable& table, const OperatorDef& def,
                  ArrayRef<Tensor> inputs) {
  Binding binding(table.SchemaOrThrow(), def);
  for (int i = 0; i < def.input_size(); ++i) binding.SetInput(i, inputs[i]);
  const auto arguments = std::span(binding.stack()).first(binding.stack().size() - 1);
  std::vector<Tensor> outputs(def.output_size());
  std::optional<int64_t> flops;
  try {
    table.plan->run(arguments.data(), c10::Outputs(outputs, arguments, c10::kMeta),
                    [&](const void* plan) { flops = table.plan->flops(plan); });
  } catch (const c10::UnknownValues&) {
    return {};
  }
  c10::Cost cost = Traffic(table.traits, inputs, outputs);
  if (flops) cost.flops = *flops;
  return {std::move(outputs), cost};
}

std::vector<Tensor> Load(const Names& names, NamedTensors& blobs) {
  std::vector<Tensor> tensors;
  for (const std::string& name : names) tensors.push_back(blobs[name]);
  return tensors;
}

void Store(const Names& names, ArrayRef<Tensor> tensors, NamedTensors& blobs) {
  for (int i = 0; i < names.size(); ++i) blobs[names[i]] = tensors[i];
}

Analysis AnalyzeInto(const OperatorDef& def, NamedTensors& blobs) {
  Analysis analysis = Analyze(def, Load(def.input(), blobs));
  if (analysis.outputs) Store(def.output(), *analysis.outputs, blobs);
  return analysis;
}

Analysis FromParts(const std::vector<OperatorDef>& parts, const OperatorDef& def,
                   ArrayRef<Tensor> inputs) {
  NamedTensors blobs;
  Store(def.input(), inputs, blobs);
  std::optional<c10::Cost> total(std::in_place);
  for (const OperatorDef& part : parts) {
    const Analysis step = AnalyzeInto(part, blobs);
    if (!step.outputs) return {};
    if (total && step.cost) {
      *total += *step.cost;
    } else {
      total.reset();
    }
  }
  return {Load(def.output(), blobs), total};
}

Analysis Analyze(const OperatorDef& def, ArrayRef<Tensor> inputs) {
  C2B_CHECK(std::ssize(inputs) == def.input_size(), "{} has {}, not {}", def.type(),
            Counted(def.input_size(), "input"), inputs.size());
  const std::optional<c10::OperatorTraits> traits = FindTraits(def.type());
  if (!traits) return {};

  Analysis analysis;
  if (const auto op = FindC10Operator(def.type()); op && op->table().plan != nullptr) {
    analysis = FromPlan(op->table(), def, inputs);
  } else if (traits->decomposition) {
    WithDecomposition(*traits, def, [&](const std::vector<OperatorDef>& parts) {
      analysis = FromParts(parts, def, inputs);
    });
  }
  try {
    if (traits->inference) analysis.outputs = traits->inference(def, inputs);
  } catch (const c10::UnknownValues&) {
    analysis.outputs.reset();
  }
  if (traits->cost) analysis.cost = traits->cost(def, inputs);
  // A trait written for the first outputs alone says nothing of the node as a whole.
  if (analysis.outputs && std::ssize(*analysis.outputs) < def.output_size())
    analysis.outputs.reset();
  return analysis;
}

}  // namespace

std::optional<std::vector<Tensor>> InferOutputs(const OperatorDef& def, ArrayRef<Tensor> inputs) {
  return Analyze(def, inputs).outputs;
}

bool InferInto(const OperatorDef& def, NamedTensors& blobs) {
  return AnalyzeInto(def, blobs).outputs.has_value();
}

std::optional<c10::Cost> InferCost(const OperatorDef& def, ArrayRef<Tensor> inputs) {
  return Analyze(def, inputs).cost;
}

}  // namespace c2bridge
