#include "c2bridge/c10_bridge/dispatch/ivalue.h"

#include <array>

#include "c2bridge/c10_bridge/dispatch/boxing.h"

namespace c10::inline c2b {
namespace {

using Tag = IValue::Tag;

std::string_view KindName(Tag tag) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"None", "bool", "int", "float", "Tensor", "str", "list", "tuple", "dict", "object"});
  return kNames.at(static_cast<size_t>(tag));
}

std::string ItemsText(const Sequence& items, bool are_pairs) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += are_pairs && i % 2 == 1 ? ": " : ", ";
    text += ToString(items.at(i));
  }
  return text;
}

}  // namespace

List<IValue> IValue::toList() const { return to<List<IValue>>(); }
List<bool> IValue::toBoolList() const { return to<List<bool>>(); }
List<int64_t> IValue::toIntList() const { return to<List<int64_t>>(); }
List<double> IValue::toDoubleList() const { return to<List<double>>(); }
List<at::Tensor> IValue::toTensorList() const { return to<List<at::Tensor>>(); }
std::vector<int64_t> IValue::toIntListRef() const { return to<std::vector<int64_t>>(); }
std::vector<double> IValue::toDoubleListRef() const { return to<std::vector<double>>(); }
std::vector<at::Tensor> IValue::toTensorListRef() const { return to<std::vector<at::Tensor>>(); }

std::string IValue::tagKind() const { return std::string(KindName(tag_)); }

void IValue::FailKind(Tag wanted) const {
  c2bridge::Fail("expected a value of type {}, not {}", KindName(wanted), tagKind());
}

bool IValue::IsListOf(Tag element) const {
  if (!isList()) return false;
  const Sequence& items = sequence(Tag::kList);
  for (size_t i = 0; i < items.size(); ++i) {
    if (items.at(i).tag_ != element) return false;
  }
  return true;
}

std::string ToString(const IValue& value) {
  if (value.isBool()) return value.toBool() ? "True" : "False";
  if (value.isInt()) return std::to_string(value.toInt());
  if (value.isDouble()) {
    const std::string text = c2bridge::FloatText(value.toDouble());
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (value.isTensor()) return ToString(value.toTensor());
  if (value.isString()) return c2bridge::Quoted(value.toStringRef());
  if (value.isList()) return '[' + ItemsText(value.sequence(Tag::kList), false) + ']';
  if (value.isTuple()) return '(' + ItemsText(value.sequence(Tag::kTuple), false) + ')';
  if (value.isGenericDict()) return '{' + ItemsText(value.sequence(Tag::kDict), true) + '}';
  return value.tagKind();
}

}  // namespace c10::inline c2b
