// OPERATOR_SCHEMA. Its rules are enforced when a node is created, and its functions become traits.
#pragma once

#include <climits>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "c2bridge/compat/proto_utils.h"
#include "c2bridge/compat/types.h"

namespace caffe2::inline c2b {

class OpSchema {
 public:
  struct Cost : c10::Cost {
    uint64_t bytes_moved = 0;  // In 2018, for reads and writes together.
  };
  using Shapes = std::vector<TensorShape>;
  using TensorInferenceFunctionType = std::function<Shapes(const OperatorDef&, const Shapes&)>;
  using CostInferenceFunctionType = std::function<Cost(const OperatorDef&, const Shapes&)>;
  using CountRule = std::function<bool(int)>;
  using PairRule = std::function<bool(int, int)>;
  using Pairs = std::set<std::pair<int, int>>;

  explicit OpSchema(std::string type) : type_(std::move(type)) {}

  OpSchema& NumInputs(int count) { return NumInputs(count, count); }
  OpSchema& NumInputs(int min, int max) { return NumInputs(Between(min, max)); }
  OpSchema& NumInputs(std::set<int> counts) { return NumInputs(OneOf(std::move(counts))); }
  OpSchema& NumInputs(CountRule rule) { return Set(inputs_, std::move(rule)); }
  OpSchema& NumOutputs(int count) { return NumOutputs(count, count); }
  OpSchema& NumOutputs(int min, int max) { return NumOutputs(Between(min, max)); }
  OpSchema& NumOutputs(std::set<int> counts) { return NumOutputs(OneOf(std::move(counts))); }
  OpSchema& NumOutputs(CountRule rule) { return Set(outputs_, std::move(rule)); }
  OpSchema& NumInputsOutputs(PairRule rule) { return Set(inputs_and_outputs_, std::move(rule)); }
  OpSchema& SameNumberOfOutput() { return NumInputsOutputs(std::equal_to()); }

  OpSchema& AllowInplace(PairRule rule);
  OpSchema& AllowInplace(Pairs pairs) { return AllowInplace(OneOf(std::move(pairs))); }
  OpSchema& AllowOneToOneInplace() { return AllowInplace(std::equal_to()); }
  OpSchema& EnforceInplace(PairRule rule);
  OpSchema& EnforceInplace(Pairs pairs) { return EnforceInplace(OneOf(std::move(pairs))); }
  OpSchema& EnforceOneToOneInplace() { return EnforceInplace(std::equal_to()); }

  OpSchema& TensorInferenceFunction(TensorInferenceFunctionType function);
  // Inference is asked only where all shapes are known.
  static TensorInferenceFunctionType NeedsAllInputShapes(TensorInferenceFunctionType function) {
    return function;
  }
  OpSchema& IdenticalTypeAndShape();
  OpSchema& IdenticalTypeAndShapeOfInput(int input);
  OpSchema& IdenticalTypeAndShapeOfInputDim(int input, int axis);
  OpSchema& ScalarType(TensorProto::DataType type);
  OpSchema& CostInferenceFunction(CostInferenceFunctionType function);

  OpSchema& SetDoc(std::string doc) { return Set(doc_, std::move(doc)); }
  OpSchema& Arg(const char* name, const char* description, bool required = false);
  // Descriptions for readers of the source.
  OpSchema& Input(int /*index*/, const char* /*name*/, const char* /*description*/) {
    return *this;
  }
  OpSchema& Output(int /*index*/, const char* /*name*/, const char* /*description*/) {
    return *this;
  }
  OpSchema& InheritOnnxSchema(const std::string& /*name*/ = "") { return *this; }
  OpSchema& FillUsing(const std::function<void(OpSchema&)>& fill) {
    if (fill) fill(*this);
    return *this;
  }

  const char* doc() const { return doc_.empty() ? nullptr : doc_.c_str(); }
  // Throws an error that names the rule that `def` breaks.
  void Check(const OperatorDef& def) const;

 private:
  static CountRule Between(int min, int max) {
    return [=](int count) { return count >= min && count <= max; };
  }
  static CountRule OneOf(std::set<int> counts) {
    return [counts = std::move(counts)](int count) { return counts.contains(count); };
  }
  static PairRule OneOf(Pairs pairs) {
    return [pairs = std::move(pairs)](int input, int output) {
      return pairs.contains({input, output});
    };
  }
  template <class T>
  OpSchema& Set(T& field, T value) {
    field = std::move(value);
    return *this;
  }
  OpSchema& PublishInplace();
  bool MayBeInplace(int input, int output) const;

  std::string type_, doc_;
  CountRule inputs_, outputs_;
  PairRule inputs_and_outputs_, inplace_allowed_, inplace_enforced_;
  std::vector<std::string> required_arguments_;
};

class OpSchemaRegistry {
 public:
  static OpSchema& NewSchema(const std::string& type);
  // Null if the type has no OPERATOR_SCHEMA.
  static const OpSchema* Schema(const std::string& type);
};

template <class Extents = std::vector<int64_t>>
TensorShape CreateTensorShape(const Extents& extents, TensorProto::DataType type) {
  TensorShape shape;
  for (const auto extent : extents) shape.add_dims(extent);
  shape.set_data_type(type);
  return shape;
}

inline std::vector<int64_t> GetDimsVector(const TensorShape& shape) {
  return {shape.dims().begin(), shape.dims().end()};
}

// For an operator that does `flops` for each element of its first input, and writes as many.
OpSchema::Cost PointwiseCost(uint64_t flops, const OpSchema::Shapes& inputs);

template <uint64_t kFlopsPerElement>
OpSchema::Cost PointwiseCostInference(const OperatorDef& /*def*/, const OpSchema::Shapes& inputs) {
  return PointwiseCost(kFlopsPerElement, inputs);
}

}  // namespace caffe2::inline c2b

#define OPERATOR_SCHEMA(Name)                                                     \
  [[maybe_unused]] static ::caffe2::OpSchema& C2B_UNIQUE_NAME(c2bridge_schema_) = \
      ::caffe2::OpSchemaRegistry::NewSchema(#Name)
#define GRADIENT_OPERATOR_SCHEMA OPERATOR_SCHEMA
