// Reading the arguments of an operator or a net.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "c2bridge/core/error.h"
#include "c2bridge/core/proto_fwd.h"

namespace c2bridge {

// False for an argument that has only a name, which is also how an empty list is stored.
bool HasValue(const caffe2::Argument& argument);
// The value, with long lists cut short, for messages.
std::string ValueText(const caffe2::Argument& argument);

// These throw an error that names the argument if it holds another kind of value. An int serves
// as a float, and a whole float as an int. Lists are empty for an argument without a value.
int64_t IntValue(const caffe2::Argument& argument);
double FloatValue(const caffe2::Argument& argument);
const std::string& StringValue(const caffe2::Argument& argument);
const caffe2::NetDef& NetValue(const caffe2::Argument& argument);
std::vector<int64_t> IntValues(const caffe2::Argument& argument);
std::vector<float> FloatValues(const caffe2::Argument& argument);
std::vector<std::string> StringValues(const caffe2::Argument& argument);
std::vector<caffe2::NetDef> NetValues(const caffe2::Argument& argument);

}  // namespace c2bridge

namespace caffe2::inline c2b {

// Finds arguments by name, in a message that must outlive it. An argument may be repeated, but
// only with the same value.
class ArgumentHelper {
 public:
  explicit ArgumentHelper(const OperatorDef& def);
  explicit ArgumentHelper(const NetDef& def);

  // Null if there is none.
  const Argument* Find(std::string_view name) const;
  bool HasArgument(std::string_view name) const { return Find(name) != nullptr; }

  template <class T>
  T GetSingleArgument(std::string_view name, const T& default_value) const {
    const Argument* argument = Find(name);
    if (argument == nullptr || !c2bridge::HasValue(*argument)) return default_value;
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(c2bridge::FloatValue(*argument));
    } else if constexpr (std::is_integral_v<T>) {
      return Narrowed<T>(name, c2bridge::IntValue(*argument));
    } else if constexpr (std::is_same_v<T, NetDef>) {
      return c2bridge::NetValue(*argument);
    } else {
      return c2bridge::StringValue(*argument);
    }
  }

  template <class T>
  std::vector<T> GetRepeatedArgument(std::string_view name,
                                     const std::vector<T>& default_value = {}) const {
    const Argument* argument = Find(name);
    if (argument == nullptr) return default_value;
    if constexpr (std::is_floating_point_v<T>) {
      const std::vector<float> values = c2bridge::FloatValues(*argument);
      return {values.begin(), values.end()};
    } else if constexpr (std::is_integral_v<T>) {
      std::vector<T> values;
      for (const int64_t value : c2bridge::IntValues(*argument)) {
        values.push_back(Narrowed<T>(name, value));
      }
      return values;
    } else if constexpr (std::is_same_v<T, NetDef>) {
      return NetsAs<T>(*argument);
    } else {
      return c2bridge::StringValues(*argument);
    }
  }

  template <class T>
  bool HasSingleArgumentOfType(std::string_view name) const {
    if constexpr (std::is_floating_point_v<T>) {
      return Holds(name, Kind::kFloat);
    } else if constexpr (std::is_integral_v<T>) {
      return Holds(name, Kind::kInt);
    } else {
      return Holds(name, std::is_same_v<T, NetDef> ? Kind::kNet : Kind::kString);
    }
  }

  template <class Def>
  static bool HasArgument(const Def& def, std::string_view name) {
    return ArgumentHelper(def).HasArgument(name);
  }
  template <class Def, class T>
  static T GetSingleArgument(const Def& def, std::string_view name, const T& default_value) {
    return ArgumentHelper(def).GetSingleArgument<T>(name, default_value);
  }
  template <class Def, class T>
  static std::vector<T> GetRepeatedArgument(const Def& def, std::string_view name,
                                            const std::vector<T>& default_value = {}) {
    return ArgumentHelper(def).GetRepeatedArgument<T>(name, default_value);
  }

 private:
  enum class Kind : uint8_t { kFloat, kInt, kString, kNet };

  void Add(const Argument& argument);
  bool Holds(std::string_view name, Kind kind) const;

  template <class T>
  static T Narrowed(std::string_view name, int64_t value) {
    const auto narrowed = static_cast<T>(value);
    C2B_CHECK((std::is_same_v<T, bool>) || static_cast<int64_t>(narrowed) == value,
              "argument {} is out of range: {}", name, value);
    return narrowed;
  }
  // A template, so that NetDef need be complete only for callers that ask for nets.
  template <class Net>
  static std::vector<Net> NetsAs(const Argument& argument) {
    std::vector<Net> (*const read)(const Argument&) = &c2bridge::NetValues;
    return read(argument);
  }

  std::map<std::string_view, const Argument*> arguments_;
};

}  // namespace caffe2::inline c2b
