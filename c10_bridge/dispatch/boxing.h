// The C++ types that kernels may take and return. Boxing<T> has:
//
//   type()       the type in a schema
//   Unbox(slot)  a T, or a reference or view that lives as long as the slot
//   Box(value)   an IValue, for types that IValue has no constructor of its own for
//
// Unbox() may replace a container in the slot with one of the wanted element type. A node's stack
// is cached, so that happens once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "c2bridge/c10_bridge/dispatch/dict.h"
#include "c2bridge/c10_bridge/dispatch/ivalue.h"
#include "c2bridge/c10_bridge/dispatch/list.h"
#include "c2bridge/c10_bridge/dispatch/type.h"

namespace c10::inline c2b {

template <class T>
struct Boxing {};

template <class T>
concept Boxable = requires { Boxing<T>::type(); };

template <class T>
Type TypeOf() {
  using Plain = std::remove_cvref_t<T>;
  static_assert(Boxable<Plain>,
                "Kernels take and return Tensor, int64_t, double, bool, std::string, and "
                "optional, List, std::vector, Dict and std::tuple of those.");
  return Boxing<Plain>::type();
}

template <>
struct Boxing<IValue> {
  static Type type() { return Type("Any"); }
  static const IValue& Unbox(IValue& slot) { return slot; }
};

template <>
struct Boxing<at::Tensor> {
  static Type type() { return Type("Tensor"); }
  static const at::Tensor& Unbox(IValue& slot) { return slot.toTensor(); }
};

template <>
struct Boxing<const at::Tensor*> {
  static Type type() { return Type("Tensor?"); }
  static const at::Tensor* Unbox(IValue& slot) {
    return slot.isNone() ? nullptr : &slot.toTensor();
  }
};

template <>
struct Boxing<bool> {
  static Type type() { return Type("bool"); }
  static bool Unbox(IValue& slot) { return slot.toBool(); }
};

template <>
struct Boxing<int64_t> {
  static Type type() { return Type("int"); }
  static int64_t Unbox(IValue& slot) { return slot.toInt(); }
};

template <>
struct Boxing<int> {
  static Type type() { return Type("int"); }
  static int Unbox(IValue& slot) {
    C2B_CHECK(std::in_range<int>(slot.toInt()), "{} does not fit the kernel's int", slot.toInt());
    return static_cast<int>(slot.toInt());
  }
};

template <class T>
  requires std::is_floating_point_v<T>
struct Boxing<T> {
  static Type type() { return Type("float"); }
  static T Unbox(IValue& slot) { return static_cast<T>(slot.toDouble()); }
};

template <>
struct Boxing<std::string> {
  static Type type() { return Type("str"); }
  static const std::string& Unbox(IValue& slot) { return slot.toStringRef(); }
};

template <>
struct Boxing<std::string_view> : Boxing<std::string> {
  static IValue Box(std::string_view text) { return std::string(text); }
};

// The messages that an Argument can hold: NetDef, TensorProto and QTensorProto.
template <class Message>
  requires requires { Message::descriptor()->name(); }
struct Boxing<Message> {
  static Type type() { return Type(std::string(Message::descriptor()->name())); }
  static IValue Box(Message message) { return IValue::Holding(std::move(message)); }
  static const Message& Unbox(IValue& slot) {
    const auto* message = slot.held<Message>();
    C2B_CHECK(message != nullptr, "expected a value of type {}, not {}", type(), slot.tagKind());
    return *message;
  }
};

template <class T>
struct Boxing<std::optional<T>> {
  static Type type() { return TypeOf<T>().Optional(); }
  static IValue Box(std::optional<T> value) { return value ? IValue(std::move(*value)) : IValue(); }
  static std::optional<T> Unbox(IValue& slot) {
    return slot.isNone() ? std::nullopt : std::optional<T>(Boxing<T>::Unbox(slot));
  }
};

template <class T>
struct Boxing<List<T>> {
  using Items = typename List<T>::Items;

  static Type type() { return TypeOf<T>().List(); }
  static IValue Box(const List<T>& list) { return {IValue::Tag::kList, list.items()}; }
  static List<T> Unbox(IValue& slot) {
    Items& items = Typed(slot);
    return items.is_constant ? LendCopy(items) : List<T>(c2bridge::Ref<Items>::Share(&items));
  }

  static Items& Typed(IValue& slot) {
    const Sequence& items = slot.sequence(IValue::Tag::kList);
    if (typeid(items) != typeid(Items)) slot = Converted(items);
    return static_cast<Items&>(slot.sequence(IValue::Tag::kList));
  }

 private:
  [[gnu::noinline]] static IValue Converted(const Sequence& items) {
    const List<T> list;
    list.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) list.push_back(items.at(i).to<T>());
    list.items()->is_constant = items.is_constant;
    return Box(list);
  }
  [[gnu::noinline]] static List<T> LendCopy(Items& items) {
    if (items.lent_copy.use_count() != 1) items.lent_copy = List<T>().items();
    items.lent_copy->values = items.values;
    return List<T>(items.lent_copy);
  }
};

template <class T>
struct Boxing<std::vector<T>> {
  static Type type() { return TypeOf<T>().List(); }
  static IValue Box(std::vector<T> values) { return List<T>(std::move(values)); }
  static const std::vector<T>& Unbox(IValue& slot) { return Boxing<List<T>>::Typed(slot).values; }
};

template <class T>
struct Boxing<ArrayRef<T>> {
  static Type type() { return TypeOf<T>().List(); }
  static IValue Box(ArrayRef<T> values) { return List<T>(values); }
  static ArrayRef<T> Unbox(IValue& slot) { return Boxing<List<T>>::Typed(slot).values; }
};

template <class Key, class Value>
struct Boxing<Dict<Key, Value>> {
  using Typed = Dict<Key, Value>;

  static Type type() {
    return Type(c2bridge::Format("Dict({}, {})", TypeOf<Key>(), TypeOf<Value>()));
  }
  static IValue Box(const Typed& dict) { return {IValue::Tag::kDict, dict.items()}; }
  static Typed Unbox(IValue& slot) {
    Sequence& items = slot.sequence(IValue::Tag::kDict);
    if (auto* typed = dynamic_cast<typename Typed::Items*>(&items)) {
      return Typed(c2bridge::Ref<typename Typed::Items>::Share(typed));
    }
    const Typed dict;
    for (size_t i = 0; i < items.size(); i += 2) {
      dict.insert(items.at(i).to<Key>(), items.at(i + 1).to<Value>());
    }
    return dict;
  }
};

template <class Key, class Value>
struct Boxing<std::unordered_map<Key, Value>> {
  static Type type() { return TypeOf<Dict<Key, Value>>(); }
  static IValue Box(const std::unordered_map<Key, Value>& map) {
    const Dict<Key, Value> dict;
    for (const auto& entry : map) dict.insert(entry.first, entry.second);
    return dict;
  }
  static std::unordered_map<Key, Value> Unbox(IValue& slot) {
    std::unordered_map<Key, Value> map;
    for (const auto& entry : Boxing<Dict<Key, Value>>::Unbox(slot))
      map.emplace(entry.key(), entry.value());
    return map;
  }
};

template <class... Ts>
struct Boxing<std::tuple<Ts...>> {
  static Type type() {
    return Type('(' + c2bridge::Join(std::vector<Type>{TypeOf<Ts>()...}) + ')');
  }
  static IValue Box(const std::tuple<Ts...>& values) {
    const auto box = [](const Ts&... value) { return List<IValue>{IValue(value)...}; };
    return {IValue::Tag::kTuple, std::apply(box, values).items()};
  }
  static std::tuple<Ts...> Unbox(IValue& slot) {
    const Sequence& items = slot.sequence(IValue::Tag::kTuple);
    C2B_CHECK(items.size() == sizeof...(Ts), "expected a tuple {}, not one of {}", type(),
              c2bridge::Counted(items.size(), "value"));
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tuple<Ts...>(items.at(kIndex).to<Ts>()...);
    }(std::index_sequence_for<Ts...>());
  }
};

}  // namespace c10::inline c2b
