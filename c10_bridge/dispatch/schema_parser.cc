// parseSchema() and parseName(), by recursive descent.
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "c2bridge/c10_bridge/dispatch/boxing.h"
#include "c2bridge/c10_bridge/dispatch/function_schema.h"

namespace c10::inline c2b {
namespace {

using c2bridge::Format;

constexpr auto kBaseTypes = std::to_array<std::string_view>(
    {"Tensor", "int", "float", "bool", "str", "Any", "NetDef", "TensorProto", "QTensorProto"});
constexpr size_t kMaxNesting = 32;

bool IsWordCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  OperatorName WholeName() {
    OperatorName name = Name();
    ExpectEnd();
    return name;
  }

  FunctionSchema WholeSchema() {
    OperatorName name = Name();
    Expect("(");
    std::vector<Argument> arguments = Arguments();
    Expect("->");
    std::vector<Argument> returns = Returns();
    ExpectEnd();
    return {std::move(name.name), std::move(name.overload_name), std::move(arguments),
            std::move(returns)};
  }

 private:
  OperatorName Name() {
    OperatorName name{.name = Word("an operator's name")};
    while (Accept("::")) name.name += "::" + Word("an operator's name");
    if (Accept(".")) name.overload_name = Word("an overload's name");
    return name;
  }

  // Calls `item` for each of the comma-separated items before `close`.
  template <class Item>
  void Items(std::string_view close, const Item& item) {
    if (Accept(close)) return;
    if (++nesting_ > kMaxNesting) Fail("less nesting");
    item();
    while (Accept(",")) item();
    Expect(close);
    --nesting_;
  }

  std::vector<Argument> Arguments() {
    std::vector<Argument> arguments;
    Items(")", [&] {
      if (!Accept("*")) arguments.push_back(OneArgument());  // Nets pass all by name anyway.
    });
    return arguments;
  }

  std::vector<Argument> Returns() {
    const size_t start = position_;
    if (Accept("(")) {
      std::vector<Argument> returns = Arguments();
      if (Rest().empty()) return returns;
      position_ = start;  // It was the start of one type, as in `(int, int)[]`.
    }
    return {OneArgument()};
  }

  Argument OneArgument() {
    std::string alias;
    Type type = AnyType(alias);
    std::string name(Span(IsWordCharacter));
    std::optional<IValue> default_value;
    if (Accept("=")) default_value = Literal(type);
    return {std::move(name), std::move(type), std::nullopt, std::move(default_value),
            std::move(alias)};
  }

  Type AnyType(std::string& alias) {
    Type type = BaseType(alias);
    for (size_t suffixes = 0;; ++suffixes) {
      if (suffixes > kMaxNesting) Fail("less nesting");
      if (Accept("?")) {
        type = type.Optional();
      } else if (Accept("[")) {
        Span([](unsigned char c) { return std::isdigit(c) != 0; });
        Expect("]");
        type = type.List();
      } else {
        return type;
      }
    }
  }

  Type BaseType(std::string& alias) {
    const bool is_dict = Accept("Dict(");
    if (is_dict || Accept("(")) {
      std::vector<Type> parts;
      Items(")", [&] { parts.push_back(AnyType(alias)); });
      if (is_dict && parts.size() != 2) Fail("a key type and a value type");
      return Type(Format("{}({})", is_dict ? "Dict" : "", c2bridge::Join(parts)));
    }
    const std::string_view word = Span(IsWordCharacter);
    if (std::ranges::count(kBaseTypes, word) == 0) {
      position_ -= word.size();
      Fail("a type (" + c2bridge::Join(kBaseTypes) + ", Dict)");
    }
    if (word == "Tensor" && Accept("(")) {
      alias = Span([](unsigned char c) { return c != ')'; });
      Expect(")");
    }
    return Type(std::string(word));
  }

  IValue Literal(const Type& declared) {
    const bool is_any = declared.is("Any");
    if ((is_any || declared.is_optional()) && Accept("None")) return {};
    const Type type = declared.Required();
    if ((is_any || type.is_list()) && Accept("[")) {
      const List<IValue> values;
      Items("]", [&] { values.push_back(Literal(is_any ? type : type.Element())); });
      return values;
    }
    if ((is_any || type.is("bool")) && Accept("True")) return true;
    if ((is_any || type.is("bool")) && Accept("False")) return false;
    if ((is_any || type.is("str")) && (Rest().starts_with('"') || Rest().starts_with('\''))) {
      return Text();
    }
    if (type.is("int")) return Number<int64_t>();
    if (is_any || type.is("float")) return Number<double>();
    Fail(Format("a default of type {}", declared));
  }

  template <class T>
  T Number() {
    const std::string_view rest = Rest();
    T value{};
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc()) Fail(std::is_integral_v<T> ? "an int" : "a float");
    position_ += end - rest.data();
    return value;
  }

  std::string Text() {
    const char quote = text_[position_++];
    std::string value;
    for (; position_ < text_.size() && text_[position_] != quote; ++position_) {
      const bool is_escaped = text_[position_] == '\\' && position_ + 1 < text_.size();
      const char c = text_[is_escaped ? ++position_ : position_];
      value += is_escaped && c == 'n' ? '\n' : c;
    }
    Expect({&quote, 1});
    return value;
  }

  // What is left, after any white space.
  std::string_view Rest() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_.substr(position_);
  }

  template <class Predicate>
  std::string_view Span(const Predicate& belongs) {
    const std::string_view rest = Rest();
    const size_t length = std::ranges::find_if_not(rest, belongs) - rest.begin();
    position_ += length;
    return rest.substr(0, length);
  }

  std::string Word(std::string_view what) {
    const std::string_view word = Span(IsWordCharacter);
    if (word.empty()) Fail(what);
    return std::string(word);
  }

  bool Accept(std::string_view token) {
    if (!Rest().starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(Format("`{}`", token));
  }

  void ExpectEnd() {
    if (!Rest().empty()) Fail("the end");
  }

  [[noreturn]] void Fail(std::string_view expected) const {
    c2bridge::Fail("expected {} at column {} of the schema {}", expected, position_ + 1,
                   c2bridge::Quoted(text_));
  }

  std::string_view text_;
  size_t position_ = 0;
  size_t nesting_ = 0;
};

}  // namespace

FunctionSchema parseSchema(std::string_view text) { return Parser(text).WholeSchema(); }

OperatorName parseName(std::string_view text) { return Parser(text).WholeName(); }

}  // namespace c10::inline c2b
