#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace c10::inline c2b {

// A type in a schema, held as its canonical spelling: "Tensor", "int[]?", "Dict(str, float)",
// "(int, bool)". Types are compared when operators are registered and bound, never in a call.
class Type {
 public:
  explicit Type(std::string spelling) : spelling_(std::move(spelling)) {}

  const std::string& str() const { return spelling_; }
  bool is(std::string_view spelling) const { return spelling_ == spelling; }
  bool is_optional() const { return spelling_.ends_with('?'); }
  bool is_list() const { return spelling_.ends_with("[]"); }

  Type Optional() const { return Type(spelling_ + '?'); }
  Type List() const { return Type(spelling_ + "[]"); }
  // Without its `?`, if it has one.
  Type Required() const {
    return Type(spelling_.substr(0, spelling_.size() - (is_optional() ? 1 : 0)));
  }
  // Of a list.
  Type Element() const { return Type(spelling_.substr(0, spelling_.size() - 2)); }

  friend bool operator==(const Type&, const Type&) = default;
  friend std::string ToString(const Type& type) { return type.spelling_; }

 private:
  std::string spelling_;
};

}  // namespace c10::inline c2b
