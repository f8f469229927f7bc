#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

namespace c2bridge {

// Parses the text format, with the field names and values of older releases too. Returns the
// first error, as "line 3, column 7: ...", or nothing.
std::optional<std::string> TryParseText(std::string_view text, google::protobuf::Message& message);

}  // namespace c2bridge
