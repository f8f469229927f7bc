#include "c2bridge/c10_bridge/binding.h"

#include <algorithm>

#include "c2bridge/core/argument.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using c10::IValue;
using c10::Type;

// How many tensors a list of arguments or returns stands for.
struct Arity {
  explicit Arity(const std::vector<c10::Argument>& slots) {
    for (const c10::Argument& slot : slots) {
      required += slot.type().is("Tensor") ? 1 : 0;
      optional += slot.type().is("Tensor?") ? 1 : 0;
      is_open |= slot.type().is("Tensor[]");
    }
  }

  void Check(int count, std::string_view noun) const {
    if (count >= required && (is_open || count <= required + optional)) return;
    if (is_open) Fail("it takes at least {}, not {}", Counted(required, noun), count);
    if (optional == 0) Fail("it takes {}, not {}", Counted(required, noun), count);
    Fail("it takes {} to {}, not {}", required, Counted(required + optional, noun), count);
  }

  int required = 0;
  int optional = 0;
  bool is_open = false;
};

template <class Message>
IValue MessageList(const google::protobuf::RepeatedPtrField<Message>& messages) {
  return std::vector<Message>(messages.begin(), messages.end());
}

// The type of what `argument` holds.
Type OwnType(const caffe2::Argument& argument) {
  if (argument.has_i()) return Type("int");
  if (argument.has_f()) return Type("float");
  if (argument.has_s()) return Type("str");
  if (argument.has_n()) return Type("NetDef");
  if (argument.has_t()) return Type("TensorProto");
  if (!argument.floats().empty()) return Type("float[]");
  if (!argument.strings().empty()) return Type("str[]");
  if (!argument.nets().empty()) return Type("NetDef[]");
  if (!argument.tensors().empty()) return Type("TensorProto[]");
  return Type(argument.qtensors().empty() ? "int[]" : "QTensorProto[]");
}

IValue Convert(const caffe2::Argument& argument, const Type& type) {
  if (type.is("Any")) return Convert(argument, OwnType(argument));
  if (type.is("int")) return IntValue(argument);
  if (type.is("bool")) return IntValue(argument) != 0;
  if (type.is("float")) return FloatValue(argument);
  if (type.is("str")) return StringValue(argument);
  if (type.is("int[]")) return IntValues(argument);
  if (type.is("float[]")) return FloatValues(argument);
  if (type.is("str[]")) return StringValues(argument);
  if (type.is("bool[]")) {
    const std::vector<int64_t> values = IntValues(argument);
    return std::vector<bool>(values.begin(), values.end());
  }
  C2B_CHECK(!HasValue(argument) || type == OwnType(argument), "argument {} must be a {}, not {}",
            argument.name(), type, ValueText(argument));
  if (type.is("NetDef")) return argument.n();
  if (type.is("TensorProto")) return argument.t();
  if (type.is("NetDef[]")) return MessageList(argument.nets());
  if (type.is("TensorProto[]")) return MessageList(argument.tensors());
  return MessageList(argument.qtensors());
}

IValue BindArgument(const c10::Argument& declared, const caffe2::ArgumentHelper& given,
                    const caffe2::OperatorDef& def) {
  const Type type = declared.type().Required();
  const caffe2::Argument* argument = given.Find(declared.name());
  if (argument != nullptr && (HasValue(*argument) || type.is_list()))
    return Convert(*argument, type);
  if (declared.name() == "engine" && type.is("str") && def.has_engine()) return def.engine();
  if (const auto& fallback = declared.default_value()) {
    return fallback->isList() ? fallback->toList().copy() : *fallback;
  }
  C2B_CHECK(declared.type().is_optional(), "argument {} is required", declared.name());
  return {};
}

}  // namespace

Binding::Binding(const c10::FunctionSchema& schema, const caffe2::OperatorDef& def)
    : schema_(&schema), argument_count_(schema.arguments().size()), stack_(argument_count_) {
  for (const c10::Argument& result : schema.returns()) {
    C2B_CHECK(result.is_input(), "a net can hold only tensors, but {} returns {}",
              schema.operator_name(), result.type());
  }
  Arity(schema.returns()).Check(def.output_size(), "output");
  BindInputs(def.input_size());
  BindArguments(def);
  if (schema.has_preallocated_outputs()) preallocated_ = PutList(argument_count_ - 1);
  stack_.reserve(argument_count_ + schema.returns().size());
}

void Binding::BindArguments(const caffe2::OperatorDef& def) {
  const caffe2::ArgumentHelper given(def);
  for (size_t i = 0; i < argument_count_; ++i) {
    const c10::Argument& declared = schema_->arguments()[i];
    if (!declared.is_input() && declared.name() != c10::kPreallocatedOutputs) {
      stack_[i] = BindArgument(declared, given, def);
      if (stack_[i].isList()) stack_[i].sequence(IValue::Tag::kList).is_constant = true;
    }
  }
}

void Binding::BindInputs(int count) {
  const Arity arity(schema_->arguments());
  arity.Check(count, "input");
  int spare = count - arity.required;
  for (size_t i = 0; i < argument_count_; ++i) {
    const Type& type = schema_->arguments()[i].type();
    if (type.is("Tensor[]")) {
      inputs_.insert(inputs_.end(), std::exchange(spare, 0), {i, PutList(i)});
    } else if (type.is("Tensor") || (type.is("Tensor?") && spare > 0)) {
      spare -= type.is_optional() ? 1 : 0;
      inputs_.push_back({i, nullptr});
    }
  }
}

std::vector<Tensor>* Binding::PutList(size_t argument) {
  stack_[argument] = lists_.emplace_back();
  return &lists_.back().values();
}

std::string Binding::InputRole(int input) const {
  const size_t argument = inputs_[input].argument;
  const std::string& name = schema_->arguments()[argument].name();
  if (inputs_[input].list == nullptr) return name;
  const auto first = std::ranges::find(inputs_, argument, &InputSlot::argument) - inputs_.begin();
  return Format("{}[{}]", name, input - first);
}

}  // namespace c2bridge
