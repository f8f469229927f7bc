#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/c10_bridge/dispatch/type.h"

namespace c10::inline c2b {

// The last argument of an operator that can reuse its outputs. Its type is `Tensor[]?`.
inline constexpr const char* kPreallocatedOutputs = "_caffe2_preallocated_outputs";

// Kept for callers who ask. Nets go by the annotations and by OperatorTraits::inplace.
enum class AliasAnalysisKind : uint8_t {
  INTERNAL_SPECIAL_CASE,
  CONSERVATIVE,
  FROM_SCHEMA,
  PURE_FUNCTION,
};

struct OperatorName {
  std::string name;  // With its namespace.
  std::string overload_name;

  friend auto operator<=>(const OperatorName&, const OperatorName&) = default;
};

// An argument or a return.
class Argument {
 public:
  // The third parameter is c10's length of a list, which is not checked.
  Argument(std::string name = "", Type type = Type("Tensor"),
           std::optional<int32_t> /*length*/ = std::nullopt,
           std::optional<IValue> default_value = std::nullopt, std::string alias = "")
      : name_(std::move(name)),
        type_(std::move(type)),
        default_value_(std::move(default_value)),
        alias_(std::move(alias)) {}

  const std::string& name() const { return name_; }
  const Type& type() const { return type_; }
  const std::optional<IValue>& default_value() const { return default_value_; }
  // "a!" for `Tensor(a!)`. An argument and a return with the same one may share memory.
  const std::string& alias() const { return alias_; }

  // Whether a net fills it from a node's inputs.
  bool is_input() const {
    return type_.is("Tensor") || type_.is("Tensor?") || type_.is("Tensor[]");
  }

 private:
  std::string name_;
  Type type_;
  std::optional<IValue> default_value_;
  std::string alias_;
};

class FunctionSchema {
 public:
  FunctionSchema(std::string name, std::string overload_name, std::vector<Argument> arguments,
                 std::vector<Argument> returns);
  FunctionSchema(std::string name, std::vector<Argument> arguments, std::vector<Argument> returns)
      : FunctionSchema(std::move(name), "", std::move(arguments), std::move(returns)) {}

  const OperatorName& operator_name() const { return name_; }
  const std::string& name() const { return name_.name; }
  const std::string& overload_name() const { return name_.overload_name; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  const std::vector<Argument>& returns() const { return returns_; }

  bool has_preallocated_outputs() const { return has_preallocated_outputs_; }
  // The same schema with that argument appended or removed, where it is not so already.
  FunctionSchema WithPreallocatedOutputs(bool wanted) const;

  friend bool operator==(const FunctionSchema& a, const FunctionSchema& b);

 private:
  OperatorName name_;
  std::vector<Argument> arguments_;
  std::vector<Argument> returns_;
  bool has_preallocated_outputs_ = false;
};

std::string ToString(const OperatorName& name);
// In the form that parseSchema() reads.
std::string ToString(const FunctionSchema& schema);
std::ostream& operator<<(std::ostream& out, const OperatorName& name);
std::ostream& operator<<(std::ostream& out, const FunctionSchema& schema);

// "ns::op.overload(Tensor x, int[] axes=[0], *, float? scale=None) -> (Tensor y, Tensor? mask)"
FunctionSchema parseSchema(std::string_view text);
// "ns::op" or "ns::op.overload".
OperatorName parseName(std::string_view text);

}  // namespace c10::inline c2b
