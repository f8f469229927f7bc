#include "c2bridge/core/text.h"

#include <fmt/args.h>
#include <fmt/format.h>

namespace c2bridge {

std::string FloatText(double value) {
  // Most of these began as floats, whose shortest form is much shorter.
  const auto narrow = static_cast<float>(value);
  return narrow == value ? fmt::to_string(narrow) : fmt::to_string(value);
}

std::string FormatTexts(std::string_view pattern, std::initializer_list<std::string> texts) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& text : texts) arguments.push_back(fmt::string_view(text));
  return fmt::vformat(pattern, arguments);
}

std::string Quoted(std::string_view text) { return fmt::format("{:?}", text); }

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace c2bridge
