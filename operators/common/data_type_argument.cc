#include "c2bridge/operators/common/data_type_argument.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace c2bridge {

DataTypeArgument DataTypeArgument::Bind(const c10::IValue& value) {
  if (value.isNone()) return {};
  if (!value.isString()) return {ScalarTypeFromProto(value.toInt())};

  std::string name = value.toStringRef();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  for (uint8_t number = 0; number < static_cast<uint8_t>(ScalarType::Undefined); ++number) {
    if (ToString(ScalarType{number}) == name) return {ScalarType{number}};
  }
  Fail("{} is not the name of a data type", Quoted(value.toStringRef()));
}

}  // namespace c2bridge
