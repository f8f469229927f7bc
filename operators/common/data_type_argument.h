#pragma once

#include <optional>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/core/scalar_type.h"

namespace c2bridge {

// An argument of type `Any` that holds a TensorProto.DataType, as its number or its name.
struct DataTypeArgument {
  static DataTypeArgument Bind(const c10::IValue& value);

  std::optional<ScalarType> type;  // Missing if the argument is.
};

}  // namespace c2bridge
