// For plans: small tensors of int32 or int64, of any rank, whose values decide a shape.
#pragma once

#include <cstdint>
#include <string_view>

#include "c2bridge/operators/common/indices.h"

namespace c2bridge {

inline Shape ReadIntegers(const Tensor& tensor) {
  const Tensor host = tensor.OnHost();
  const Indices values(host);
  Shape integers;
  for (int64_t i = 0; i < values.size(); ++i) integers.push_back(values[i]);
  return integers;
}

inline int64_t ReadInteger(const Tensor& tensor, std::string_view name) {
  C2B_CHECK(tensor.numel() == 1, "{} must hold one value, not {}", name, tensor.numel());
  return ReadIntegers(tensor)[0];
}

}  // namespace c2bridge
