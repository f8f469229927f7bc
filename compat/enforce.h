// CAFFE_ENFORCE and its relatives, which throw c10::Error with their other arguments as the
// message.
#pragma once

#include <glog/logging.h>
#include <glog/stl_logging.h>

#include <string>

#include "c2bridge/compat/names.h"
#include "c2bridge/core/error.h"

namespace c2bridge::compat {

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void FailEnforce(const char* file, int line,
                                                        const std::string& rule,
                                                        const Values&... values) {
  std::ostringstream message;
  static_cast<void>((message << ... << values));
  Fail("{}{}{} ({}:{})", message.str(), message.str().empty() || rule.empty() ? "" : ": ", rule,
       std::string_view(file).substr(std::string_view(file).rfind('/') + 1), line);
}

template <class Left, class Right, class Compare, class Failure>
void EnforceComparison(const Left& left, const Right& right, const Compare& holds,
                       const char* comparison, const Failure& fail) {
  if (holds(left, right)) return;
  std::ostringstream rule;
  rule << "expected " << comparison << ", but they are " << left << " and " << right;
  fail(rule.str());
}

}  // namespace c2bridge::compat

#define CAFFE_THROW(...) \
  ::c2bridge::compat::FailEnforce(__FILE__, __LINE__, "" __VA_OPT__(, ) __VA_ARGS__)

#define CAFFE_ENFORCE(condition, ...)                                                     \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      ::c2bridge::compat::FailEnforce(__FILE__, __LINE__,                                 \
                                      "expected " #condition __VA_OPT__(, ) __VA_ARGS__); \
    }                                                                                     \
  } while (false)

// The operands stay within one expression, since they may be views of temporaries.
#define C2B_ENFORCE_COMPARISON(op, left, right, ...)                                              \
  ::c2bridge::compat::EnforceComparison(                                                          \
      (left), (right),                                                                            \
      [](const auto& c2b_left, const auto& c2b_right) { return c2b_left op c2b_right; },          \
      #left " " #op " " #right,                                                                   \
      [&](const std::string& c2b_rule) {                                                          \
        ::c2bridge::compat::FailEnforce(__FILE__, __LINE__, c2b_rule __VA_OPT__(, ) __VA_ARGS__); \
      })

#define CAFFE_ENFORCE_EQ(...) C2B_ENFORCE_COMPARISON(==, __VA_ARGS__)
#define CAFFE_ENFORCE_NE(...) C2B_ENFORCE_COMPARISON(!=, __VA_ARGS__)
#define CAFFE_ENFORCE_LT(...) C2B_ENFORCE_COMPARISON(<, __VA_ARGS__)
#define CAFFE_ENFORCE_LE(...) C2B_ENFORCE_COMPARISON(<=, __VA_ARGS__)
#define CAFFE_ENFORCE_GT(...) C2B_ENFORCE_COMPARISON(>, __VA_ARGS__)
#define CAFFE_ENFORCE_GE(...) C2B_ENFORCE_COMPARISON(>=, __VA_ARGS__)

#define CAFFE_ENFORCE_WITH_CALLER CAFFE_ENFORCE
#define CAFFE_NOT_IMPLEMENTED CAFFE_THROW("not implemented")
#define TORCH_CHECK CAFFE_ENFORCE
#define TORCH_INTERNAL_ASSERT CAFFE_ENFORCE
#define AT_ASSERT CAFFE_ENFORCE
#define AT_ASSERTM CAFFE_ENFORCE
#define AT_CHECK CAFFE_ENFORCE
#define AT_ERROR CAFFE_THROW
