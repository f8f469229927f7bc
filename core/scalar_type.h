// The element types of tensors, and the step from a run-time type to a C++ one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "c2bridge/core/array_ref.h"
#include "c2bridge/core/half.h"

namespace c10::inline c2b {

// In the order of AllTypes. The names are c10's: Byte is uint8 and Char is int8.
enum class ScalarType : uint8_t {
  Float,
  Double,
  Half,
  Char,
  Short,
  Int,
  Long,
  Byte,
  UInt16,
  Bool,
  String,
  Undefined,
};

inline constexpr ScalarType kFloat = ScalarType::Float;
inline constexpr ScalarType kDouble = ScalarType::Double;
inline constexpr ScalarType kHalf = ScalarType::Half;
inline constexpr ScalarType kChar = ScalarType::Char;
inline constexpr ScalarType kShort = ScalarType::Short;
inline constexpr ScalarType kInt = ScalarType::Int;
inline constexpr ScalarType kLong = ScalarType::Long;
inline constexpr ScalarType kByte = ScalarType::Byte;
inline constexpr ScalarType kUInt16 = ScalarType::UInt16;
inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kString = ScalarType::String;

// "float", "double", "float16", "int32", "uint8", "bool", "string" and so on.
const char* toString(ScalarType type);
inline std::string ToString(ScalarType type) { return toString(type); }

}  // namespace c10::inline c2b

namespace c2bridge {

using c10::ScalarType;

template <class... Ts>
struct TypeList {};

using AllTypes = TypeList<float, double, c10::Half, int8_t, int16_t, int32_t, int64_t, uint8_t,
                          uint16_t, bool, std::string>;

namespace detail {

template <class T, class... Ts>
constexpr ScalarType FindScalarType(TypeList<Ts...> /*all*/) {
  static_assert((std::is_same_v<T, Ts> || ...), "tensors cannot hold this type");
  uint8_t index = 0;
  static_cast<void>(((std::is_same_v<T, Ts> || (++index, false)) || ...));
  return static_cast<ScalarType>(index);
}

template <class... Ts>
constexpr std::array<uint8_t, sizeof...(Ts) + 1> SizesOf(TypeList<Ts...> /*all*/) {
  return {sizeof(Ts)..., 0};
}
inline constexpr auto kElementSizes = SizesOf(AllTypes{});

[[noreturn]] void FailScalarType(ScalarType given, c10::ArrayRef<ScalarType> accepted);

}  // namespace detail

template <class T>
inline constexpr ScalarType kScalarTypeOf = detail::FindScalarType<std::remove_cv_t<T>>(AllTypes{});
template <>
inline constexpr ScalarType kScalarTypeOf<char> = c10::kChar;

constexpr size_t ElementSize(ScalarType type) {
  return detail::kElementSizes[static_cast<size_t>(type)];
}

// Throws an error that names the accepted types unless `type` is one of them.
template <class... Ts>
void CheckType(TypeList<Ts...> /*accepted*/, ScalarType type) {
  if (((type != kScalarTypeOf<Ts>) && ...)) detail::FailScalarType(type, {kScalarTypeOf<Ts>...});
}

// After CheckType(), calls `visit.template operator()<T>()` for the T that `type` stands for.
template <class... Ts, class Visitor>
void VisitType(TypeList<Ts...> accepted, ScalarType type, const Visitor& visit) {
  CheckType(accepted, type);
  static_cast<void>(
      ((type == kScalarTypeOf<Ts> && (visit.template operator()<Ts>(), true)) || ...));
}

// To and from the numbers of TensorProto.DataType, as in the arguments `dtype` and `to`.
ScalarType ScalarTypeFromProto(int64_t data_type);
int ScalarTypeToProto(ScalarType type);

}  // namespace c2bridge
