#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "c2bridge/core/ref.h"
#include "c2bridge/core/tensor.h"

namespace c10::inline c2b {

template <class T>
class List;
template <class Key, class Value>
class Dict;

// How a C++ type enters and leaves an IValue; see boxing.h.
template <class T>
struct Boxing;

// The contents of a list, tuple or dict, whatever their C++ type. A dict alternates keys and
// values.
class Sequence : public c2bridge::RefCounted {
 public:
  virtual size_t size() const = 0;
  virtual IValue at(size_t index) const = 0;

  // Set on a node's cached argument. A kernel that asks for a List, which it could change, then
  // gets a copy.
  bool is_constant = false;
};

// Any value that a schema can describe, in 16 bytes. Copies share tensors and containers.
class IValue {
 public:
  enum class Tag : uint8_t {
    kNone,
    kBool,
    kInt,
    kDouble,
    kTensor,
    kString,
    kList,
    kTuple,
    kDict,
    kObject,
  };

  IValue() : int_(0) {}
  IValue(std::nullopt_t /*none*/) : IValue() {}
  template <class T>
    requires std::is_integral_v<T>
  IValue(T value)
      : int_(static_cast<int64_t>(value)), tag_(std::is_same_v<T, bool> ? Tag::kBool : Tag::kInt) {}
  IValue(double value) : double_(value), tag_(Tag::kDouble) {}
  IValue(at::Tensor tensor) : tensor_(std::move(tensor)), tag_(Tag::kTensor), is_owner_(true) {}
  IValue(std::string text) : IValue(Holding(std::move(text), Tag::kString)) {}
  IValue(const char* text) : IValue(std::string(text)) {}
  // Lists, dicts, tuples, optionals and messages.
  template <class T>
    requires(!std::is_same_v<T, IValue> && requires(T value) { Boxing<T>::Box(std::move(value)); })
  // NOLINTNEXTLINE(performance-unnecessary-value-param): vectors and messages are moved.
  IValue(T value) : IValue(Boxing<T>::Box(std::move(value))) {}
  IValue(Tag tag, c2bridge::Ref<Sequence> sequence) : IValue(sequence.Release(), tag) {}

  // Holds any C++ object, for held<T>() to find.
  template <class T>
  static IValue Holding(T value, Tag tag = Tag::kObject) {
    return {new Held<T>(std::move(value)), tag};
  }

  IValue(const IValue& other) : IValue() { CopyFrom(other); }
  IValue(IValue&& other) noexcept : IValue() { MoveFrom(other); }
  IValue& operator=(const IValue& other) {
    if (this != &other) *this = IValue(other);
    return *this;
  }
  IValue& operator=(IValue&& other) noexcept {
    if (this != &other) {
      Clear();
      MoveFrom(other);
    }
    return *this;
  }
  ~IValue() { Clear(); }

  // Refers to `tensor` without counting a reference, which spares two atomic operations. The
  // tensor must outlive every read of this value. Copies of it count as usual.
  void Borrow(const at::Tensor& tensor) {
    Clear();
    std::construct_at(&tensor_)->impl_ = c2bridge::Ref<TensorImpl>::Adopt(tensor.impl_.get());
    tag_ = Tag::kTensor;
  }

  bool isNone() const { return tag_ == Tag::kNone; }
  bool isBool() const { return tag_ == Tag::kBool; }
  bool isInt() const { return tag_ == Tag::kInt; }
  bool isDouble() const { return tag_ == Tag::kDouble; }
  bool isTensor() const { return tag_ == Tag::kTensor; }
  bool isString() const { return tag_ == Tag::kString; }
  bool isList() const { return tag_ == Tag::kList; }
  bool isTuple() const { return tag_ == Tag::kTuple; }
  bool isGenericDict() const { return tag_ == Tag::kDict; }
  bool isBoolList() const { return IsListOf(Tag::kBool); }
  bool isIntList() const { return IsListOf(Tag::kInt); }
  bool isDoubleList() const { return IsListOf(Tag::kDouble); }
  bool isTensorList() const { return IsListOf(Tag::kTensor); }

  // Each of these throws if the value is of another kind. An int serves as a double.
  bool toBool() const { return Expect(Tag::kBool).int_ != 0; }
  int64_t toInt() const { return Expect(Tag::kInt).int_; }
  double toDouble() const {
    return isInt() ? static_cast<double>(int_) : Expect(Tag::kDouble).double_;
  }
  const at::Tensor& toTensor() const& { return Expect(Tag::kTensor).tensor_; }
  at::Tensor toTensor() && {
    Expect(Tag::kTensor);
    return is_owner_ ? std::move(tensor_) : at::Tensor(tensor_);
  }
  const std::string& toStringRef() const {
    return static_cast<const Held<std::string>*>(Expect(Tag::kString).object_)->value;
  }
  Sequence& sequence(Tag tag) const { return *static_cast<Sequence*>(Expect(tag).object_); }
  // For `toString()->string()`.
  struct StringHandle {
    const std::string* text;
    const StringHandle* operator->() const { return this; }
    const std::string& string() const { return *text; }
  };
  StringHandle toString() const { return {&toStringRef()}; }
  List<IValue> toList() const;
  List<bool> toBoolList() const;
  List<int64_t> toIntList() const;
  List<double> toDoubleList() const;
  List<at::Tensor> toTensorList() const;
  // Copies, despite their names.
  std::vector<int64_t> toIntListRef() const;
  std::vector<double> toDoubleListRef() const;
  std::vector<at::Tensor> toTensorListRef() const;
  template <class T>
  T to() const {
    IValue slot = *this;
    return Boxing<T>::Unbox(slot);
  }
  template <class T>
  std::optional<T> toOptional() const {
    return to<std::optional<T>>();
  }

  // Null unless this came from Holding() of a T.
  template <class T>
  const T* held() const {
    if (tag_ != Tag::kObject || typeid(*object_) != typeid(Held<T>)) return nullptr;
    return &static_cast<const Held<T>*>(object_)->value;
  }

  // The kind, as a schema spells it.
  std::string tagKind() const;

 private:
  template <class T>
  struct Held final : c2bridge::RefCounted {
    explicit Held(T held) : value(std::move(held)) {}
    T value;
  };
  using ObjectRef = c2bridge::Ref<c2bridge::RefCounted>;

  IValue(c2bridge::RefCounted* object, Tag tag) : object_(object), tag_(tag), is_owner_(true) {}

  void Clear() noexcept {
    if (is_owner_ && isTensor()) {
      std::destroy_at(&tensor_);
    } else if (is_owner_) {
      ObjectRef::Adopt(object_);
    }
    tag_ = Tag::kNone;
    is_owner_ = false;
  }
  // Both expect this value to be None.
  void CopyFrom(const IValue& other) {
    if (other.isTensor()) {
      std::construct_at(&tensor_, other.tensor_);
    } else {
      CopyWord(other);
      if (other.is_owner_) ObjectRef::Share(object_).Release();
    }
    tag_ = other.tag_;
    is_owner_ = other.is_owner_ || other.isTensor();
  }
  void MoveFrom(IValue& other) noexcept {
    if (other.isTensor()) {
      std::construct_at(&tensor_, std::move(other.tensor_));
    } else {
      CopyWord(other);
    }
    tag_ = std::exchange(other.tag_, Tag::kNone);
    is_owner_ = std::exchange(other.is_owner_, false);
  }
  void CopyWord(const IValue& other) noexcept { __builtin_memcpy(&int_, &other.int_, sizeof int_); }

  const IValue& Expect(Tag tag) const {
    if (tag_ != tag) FailKind(tag);
    return *this;
  }
  [[noreturn]] void FailKind(Tag wanted) const;
  bool IsListOf(Tag element) const;

  union {
    int64_t int_;
    double double_;
    at::Tensor tensor_;
    c2bridge::RefCounted* object_;
  };
  Tag tag_ = Tag::kNone;
  bool is_owner_ = false;  // Whether it counts a reference to a tensor or an object.
};

// As a schema would write a default: None, True, 1, 0.5, "text", [1, 2].
std::string ToString(const IValue& value);
// A template, so that nothing is converted to an IValue just to be printed.
template <std::same_as<IValue> Value>
std::ostream& operator<<(std::ostream& out, const Value& value) {
  return out << ToString(value);
}

}  // namespace c10::inline c2b
