#include "c2bridge/compat/op_schema.h"

#include <list>
#include <map>
#include <mutex>

#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/core/operator_registry.h"

namespace caffe2::inline c2b {
namespace {

using c2bridge::Counted;
using Tensors = c10::ArrayRef<at::Tensor>;

OpSchema::Shapes ShapesOf(Tensors tensors) {
  OpSchema::Shapes shapes;
  for (const at::Tensor& tensor : tensors) {
    shapes.push_back(CreateTensorShape(tensor.shape(), TypeMetaToDataType(tensor.dtype())));
  }
  return shapes;
}

at::Tensor MetaTensor(const TensorShape& shape) {
  if (shape.unknown_shape() || shape.unknown_dims_size() > 0)
    throw c10::UnknownValues("the shape is unknown");
  return {GetDimsVector(shape), c2bridge::ScalarTypeFromProto(shape.data_type()), c10::kMeta};
}

struct Schemas {
  std::mutex mutex;
  std::list<OpSchema> all;  // Static references point into it.
  std::map<std::string, const OpSchema*> newest;
};

Schemas& TheSchemas() {
  static auto& schemas = *new Schemas;
  return schemas;
}

}  // namespace

OpSchema& OpSchema::AllowInplace(PairRule rule) {
  return Set(inplace_allowed_, std::move(rule)).PublishInplace();
}

OpSchema& OpSchema::EnforceInplace(PairRule rule) {
  return Set(inplace_enforced_, std::move(rule)).PublishInplace();
}

OpSchema& OpSchema::PublishInplace() {
  c2bridge::AddTraits(
      type_, {.inplace = [this](int input, int output) { return MayBeInplace(input, output); }});
  return *this;
}

bool OpSchema::MayBeInplace(int input, int output) const {
  return (inplace_allowed_ && inplace_allowed_(input, output)) ||
         (inplace_enforced_ && inplace_enforced_(input, output));
}

OpSchema& OpSchema::TensorInferenceFunction(TensorInferenceFunctionType function) {
  const auto inference = [function = std::move(function)](const OperatorDef& def, Tensors inputs) {
    std::vector<at::Tensor> outputs;
    for (const TensorShape& shape : function(def, ShapesOf(inputs)))
      outputs.push_back(MetaTensor(shape));
    return outputs;
  };
  c2bridge::AddTraits(type_, {.inference = inference});
  return *this;
}

OpSchema& OpSchema::IdenticalTypeAndShape() {
  return TensorInferenceFunction(
      [](const OperatorDef& /*def*/, const Shapes& inputs) { return inputs; });
}

OpSchema& OpSchema::IdenticalTypeAndShapeOfInput(int input) {
  return TensorInferenceFunction(
      [=](const OperatorDef& /*def*/, const Shapes& inputs) { return Shapes{inputs.at(input)}; });
}

OpSchema& OpSchema::IdenticalTypeAndShapeOfInputDim(int input, int axis) {
  return TensorInferenceFunction([=](const OperatorDef& /*def*/, const Shapes& inputs) {
    return Shapes{CreateTensorShape({GetDimsVector(inputs.at(input)).at(axis)},
                                    inputs.at(input).data_type())};
  });
}

OpSchema& OpSchema::ScalarType(TensorProto::DataType type) {
  return TensorInferenceFunction([=](const OperatorDef& def, const Shapes& /*inputs*/) {
    return Shapes(def.output_size(), CreateTensorShape({}, type));
  });
}

OpSchema& OpSchema::CostInferenceFunction(CostInferenceFunctionType function) {
  const auto cost = [function = std::move(function)](const OperatorDef& def, Tensors inputs) {
    Cost found = function(def, ShapesOf(inputs));
    found.bytes_read += found.bytes_moved;
    return static_cast<const c10::Cost&>(found);
  };
  c2bridge::AddTraits(type_, {.cost = cost});
  return *this;
}

OpSchema& OpSchema::Arg(const char* name, const char* /*description*/, bool required) {
  if (required) required_arguments_.emplace_back(name);
  return *this;
}

void OpSchema::Check(const OperatorDef& def) const {
  const int inputs = def.input_size();
  const int outputs = def.output_size();
  C2B_CHECK(!inputs_ || inputs_(inputs), "its schema does not allow {}", Counted(inputs, "input"));
  C2B_CHECK(!outputs_ || outputs_(outputs), "its schema does not allow {}",
            Counted(outputs, "output"));
  C2B_CHECK(!inputs_and_outputs_ || inputs_and_outputs_(inputs, outputs),
            "its schema does not allow {} with {}", Counted(inputs, "input"),
            Counted(outputs, "output"));
  for (const std::string& name : required_arguments_) {
    C2B_CHECK(ArgumentHelper::HasArgument(def, name), "argument {} is required", name);
  }
  const bool is_wrapped =
      c2bridge::FindC10Operator(type_).has_value();  // The wrapper makes it safe.
  for (int input = 0; input < inputs; ++input) {
    for (int output = 0; output < outputs; ++output) {
      if (def.input(input) == def.output(output)) {
        C2B_CHECK(is_wrapped || MayBeInplace(input, output),
                  "its schema does not allow input {} to be output {}", input, output);
      } else {
        C2B_CHECK(!inplace_enforced_ || !inplace_enforced_(input, output),
                  "its schema needs input {} to be output {}", input, output);
      }
    }
  }
}

OpSchema& OpSchemaRegistry::NewSchema(const std::string& type) {
  const std::scoped_lock lock(TheSchemas().mutex);
  OpSchema& schema = TheSchemas().all.emplace_back(type);
  TheSchemas().newest[type] = &schema;
  RegisterOperatorCheck(type, [&schema](const OperatorDef& def) { schema.Check(def); });
  c2bridge::AddTraits(type, {});
  return schema;
}

const OpSchema* OpSchemaRegistry::Schema(const std::string& type) {
  const std::scoped_lock lock(TheSchemas().mutex);
  const auto found = TheSchemas().newest.find(type);
  return found != TheSchemas().newest.end() ? found->second : nullptr;
}

OpSchema::Cost PointwiseCost(uint64_t flops, const OpSchema::Shapes& inputs) {
  const at::Tensor first = MetaTensor(inputs.at(0));
  OpSchema::Cost cost{{.flops = flops * first.numel(), .bytes_written = first.nbytes()}};
  for (const TensorShape& input : inputs) cost.bytes_read += MetaTensor(input).nbytes();
  return cost;
}

}  // namespace caffe2::inline c2b
