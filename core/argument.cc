#include "c2bridge/core/argument.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::Argument;

[[noreturn]] void FailKind(const Argument& argument, std::string_view wanted) {
  Fail("argument {} must be {}, not {}", argument.name(), wanted, ValueText(argument));
}

bool IsWhole(float value) { return std::trunc(value) == value && std::abs(value) < 0x1p63F; }

template <class T>
std::string ListText(const google::protobuf::RepeatedField<T>& values) {
  constexpr int kShown = 12;
  if (values.size() <= kShown) return ToText(values);
  return Format("[{},... {} in all]", Join(std::span(values.data(), 3), ","), values.size());
}

template <class T, class Field>
std::vector<T> ListValues(const Argument& argument, const Field& field, std::string_view wanted) {
  if (field.empty() && HasValue(argument)) FailKind(argument, wanted);
  return {field.begin(), field.end()};
}

}  // namespace

bool HasValue(const Argument& argument) {
  return argument.has_f() || argument.has_i() || argument.has_s() || argument.has_n() ||
         argument.has_t() || !argument.floats().empty() || !argument.ints().empty() ||
         !argument.strings().empty() || !argument.nets().empty() || !argument.tensors().empty() ||
         !argument.qtensors().empty();
}

std::string ValueText(const Argument& argument) {
  constexpr size_t kShown = 60;
  if (argument.has_i()) return ToText(argument.i());
  if (argument.has_f()) return ToText(argument.f());
  if (argument.has_s()) {
    return Quoted(argument.s().substr(0, kShown)) + (argument.s().size() > kShown ? "..." : "");
  }
  if (!argument.floats().empty()) return ListText(argument.floats());
  if (!argument.strings().empty()) return Counted(argument.strings_size(), "string");
  if (argument.has_n()) return "a net";
  if (!argument.nets().empty()) return Counted(argument.nets_size(), "net");
  if (argument.has_t()) return "a tensor";
  const int tensors = argument.tensors_size() + argument.qtensors_size();
  return tensors > 0 ? Counted(tensors, "tensor") : ListText(argument.ints());
}

int64_t IntValue(const Argument& argument) {
  if (argument.has_i()) return argument.i();
  if (!argument.has_f() || !IsWhole(argument.f())) FailKind(argument, "an int");
  return static_cast<int64_t>(argument.f());
}

double FloatValue(const Argument& argument) {
  if (argument.has_f()) return argument.f();
  if (!argument.has_i()) FailKind(argument, "a float");
  return static_cast<double>(argument.i());
}

const std::string& StringValue(const Argument& argument) {
  if (!argument.has_s()) FailKind(argument, "a string");
  return argument.s();
}

const caffe2::NetDef& NetValue(const Argument& argument) {
  if (!argument.has_n()) FailKind(argument, "a net");
  return argument.n();
}

std::vector<int64_t> IntValues(const Argument& argument) {
  if (!argument.floats().empty() && std::ranges::all_of(argument.floats(), IsWhole)) {
    return {argument.floats().begin(), argument.floats().end()};
  }
  return ListValues<int64_t>(argument, argument.ints(), "a list of ints");
}

std::vector<float> FloatValues(const Argument& argument) {
  if (!argument.ints().empty()) return {argument.ints().begin(), argument.ints().end()};
  return ListValues<float>(argument, argument.floats(), "a list of floats");
}

std::vector<std::string> StringValues(const Argument& argument) {
  return ListValues<std::string>(argument, argument.strings(), "a list of strings");
}

std::vector<caffe2::NetDef> NetValues(const Argument& argument) {
  return ListValues<caffe2::NetDef>(argument, argument.nets(), "a list of nets");
}

}  // namespace c2bridge

namespace caffe2::inline c2b {

ArgumentHelper::ArgumentHelper(const OperatorDef& def) {
  for (const Argument& argument : def.arg()) Add(argument);
}

ArgumentHelper::ArgumentHelper(const NetDef& def) {
  for (const Argument& argument : def.arg()) Add(argument);
}

void ArgumentHelper::Add(const Argument& argument) {
  const auto [entry, is_new] = arguments_.emplace(argument.name(), &argument);
  C2B_CHECK(is_new || entry->second->SerializeAsString() == argument.SerializeAsString(),
            "argument {} is given twice, as {} and as {}", argument.name(),
            c2bridge::ValueText(*entry->second), c2bridge::ValueText(argument));
}

const Argument* ArgumentHelper::Find(std::string_view name) const {
  const auto found = arguments_.find(name);
  return found != arguments_.end() ? found->second : nullptr;
}

bool ArgumentHelper::Holds(std::string_view name, Kind kind) const {
  const Argument* argument = Find(name);
  return argument != nullptr && ((kind == Kind::kFloat && argument->has_f()) ||
                                 (kind == Kind::kInt && argument->has_i()) ||
                                 (kind == Kind::kString && argument->has_s()) ||
                                 (kind == Kind::kNet && argument->has_n()));
}

}  // namespace caffe2::inline c2b
