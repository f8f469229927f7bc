#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "c2bridge/core/text.h"

namespace c10::inline c2b {

// What bad input throws. A check states the rule and the offending value; the layers that the
// exception passes add the operator, its operands and the position in the net.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  const std::string& msg() const { return message_; }

  void Prepend(std::string_view text) { message_.insert(0, text); }
  void Append(std::string_view text) { message_.append(text); }

 private:
  std::string message_;
};

// Work that a device cannot do, such as holding strings. In a net, the CPU kernel takes over.
class UnsupportedOnDevice : public Error {
 public:
  using Error::Error;
};

// Shape inference needed the values of a tensor of which it knows only the shape.
class UnknownValues : public Error {
 public:
  using Error::Error;
};

}  // namespace c10::inline c2b

namespace c2bridge {

template <class Exception = c10::Error, class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(std::string_view pattern,
                                                 const Values&... values) {
  throw Exception(Format(pattern, values...));
}

}  // namespace c2bridge

// Throws c10::Error unless `condition` holds. The message's values are evaluated only then.
#define C2B_CHECK(condition, ...) \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() : ::c2bridge::Fail(__VA_ARGS__))
