// Builds messages without putting a formatting library in every file that checks something.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace c2bridge {

std::string FloatText(double value);
std::string FormatTexts(std::string_view pattern, std::initializer_list<std::string> texts);

template <class Range>
std::string Join(const Range& items, std::string_view separator = ", ");

// Numbers, strings, anything with a `ToString` overload, and ranges of those, as "[1,2]".
template <class T>
std::string ToText(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return FloatText(value);
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (requires { ToString(value); }) {
    return ToString(value);
  } else {
    return '[' + Join(value, ",") + ']';
  }
}

template <class Range>
std::string Join(const Range& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(ToText(item));
    before = separator;
  }
  return text;
}

// Replaces each `{}` in `pattern` with the next value.
template <class... Values>
std::string Format(std::string_view pattern, const Values&... values) {
  return FormatTexts(pattern, {ToText(values)...});
}

// In double quotes, with control characters and invalid UTF-8 escaped: for names from a model.
std::string Quoted(std::string_view text);

// `"a", "b"`, or `none`.
template <class Range>
std::string QuotedList(const Range& names) {
  std::string text;
  for (const auto& name : names) text.append(text.empty() ? "" : ", ").append(Quoted(name));
  return text.empty() ? "none" : text;
}

// "1 input", "2 inputs".
std::string Counted(size_t count, std::string_view noun);

}  // namespace c2bridge
