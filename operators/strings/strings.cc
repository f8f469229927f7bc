// Operators on strings, which are bytes in no particular encoding.
#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <type_traits>

#include "c2bridge/operators/builtin.h"

namespace c2bridge {
namespace {

struct MatchPlan {
  int64_t count;
  std::string_view pattern;
  const std::string* x;
  bool* y;
};

MatchPlan PlanMatch(const Tensor& x, std::string_view pattern, Outputs out) {
  return {x.numel(), pattern, x.read<std::string>(), out.Make<bool>(0, x.shape())};
}

// These compare in plain loops: most texts differ too early to pay for a call to memcmp.
bool StartsWith(std::string_view text, std::string_view prefix) {
  return std::ranges::mismatch(text, prefix).in2 == prefix.end();
}
bool EndsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && std::equal(suffix.rbegin(), suffix.rend(), text.rbegin());
}
bool Equals(std::string_view text, std::string_view other) {
  return text.size() == other.size() && StartsWith(text, other);
}

template <auto kMatches>
void MatchCpu(const MatchPlan& p, CPUContext& /*context*/) {
  std::transform(p.x, p.x + p.count, p.y, [pattern = p.pattern](const std::string& text) {
    return kMatches(text, pattern);
  });
}

struct AffixPlan {
  int64_t count;
  size_t length;
  const std::string* x;
  std::string* y;
};

AffixPlan PlanAffix(const Tensor& x, int64_t length, Outputs out) {
  C2B_CHECK(length >= 0, "length must not be negative, as {} is", length);
  return {x.numel(), static_cast<size_t>(length), x.read<std::string>(),
          out.Make<std::string>(0, x.shape())};
}

void PrefixCpu(const AffixPlan& p, CPUContext& /*context*/) {
  for (int64_t i = 0; i < p.count; ++i) p.y[i].assign(p.x[i], 0, p.length);
}

void SuffixCpu(const AffixPlan& p, CPUContext& /*context*/) {
  for (int64_t i = 0; i < p.count; ++i)
    p.y[i].assign(p.x[i], p.x[i].size() - std::min(p.length, p.x[i].size()));
}

using JoinedTypes = TypeList<float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                             bool, std::string>;

// Result i joins the elements at i * stride + j * step, for j below `parts`.
struct JoinPlan {
  int64_t count, stride, parts, step;
  std::string_view delimiter;
  const Tensor* x;
  std::string* y;
};

JoinPlan PlanJoin(const Tensor& x, std::string_view delimiter, int64_t axis, Outputs out) {
  CheckType(JoinedTypes{}, x.scalar_type());
  C2B_CHECK(x.dim() == 1 || x.dim() == 2, "the input must have 1 or 2 dimensions, not {}", x.dim());
  C2B_CHECK(axis >= 0 && axis < x.dim(), "axis {} does not exist in {}", axis,
            Counted(x.dim(), "dimension"));
  const int64_t columns = x.dim() == 2 ? x.size(1) : 1;
  auto* y = out.Make<std::string>(0, {x.size(axis)});
  if (axis == 0) return {x.size(0), columns, columns, 1, delimiter, &x, y};
  return {columns, 1, x.size(0), columns, delimiter, &x, y};
}

// As a C++ stream prints it: 8-bit integers are characters, and floats have 6 digits.
template <class T>
void Print(const T& value, std::string& text) {
  std::array<char, 32> digits;
  char* const first = digits.data();
  char* const last = first + digits.size();
  if constexpr (std::is_same_v<T, std::string>) {
    text += value;
  } else if constexpr (std::is_same_v<T, int8_t> || std::is_same_v<T, uint8_t>) {
    text += static_cast<char>(value);
  } else if constexpr (std::is_integral_v<T>) {
    text.append(first, std::to_chars(first, last, +value).ptr);
  } else {
    text.append(first, std::to_chars(first, last, value, std::chars_format::general, 6).ptr);
  }
}

// The delimiter follows every part, the last one too.
void JoinCpu(const JoinPlan& p, CPUContext& /*context*/) {
  VisitType(JoinedTypes{}, p.x->scalar_type(), [&]<class T> {
    const T* x = p.x->read<T>();
    for (int64_t i = 0; i < p.count; ++i) {
      p.y[i].clear();
      for (int64_t j = 0; j < p.parts; ++j) {
        Print(x[(i * p.stride) + (j * p.step)], p.y[i]);
        p.y[i] += p.delimiter;
      }
    }
  });
}

const auto strings = Builtins()
                         .op(R"(StringEquals(Tensor X, str text="") -> Tensor Y)",
                             Options().plan<PlanMatch>().kernel<MatchCpu<Equals>>(kCPU))
                         .op(R"(StringStartsWith(Tensor X, str prefix="") -> Tensor Y)",
                             Options().plan<PlanMatch>().kernel<MatchCpu<StartsWith>>(kCPU))
                         .op(R"(StringEndsWith(Tensor X, str suffix="") -> Tensor Y)",
                             Options().plan<PlanMatch>().kernel<MatchCpu<EndsWith>>(kCPU))
                         .op("StringPrefix(Tensor X, int length=3) -> Tensor Y",
                             Options().plan<PlanAffix>().kernel<PrefixCpu>(kCPU))
                         .op("StringSuffix(Tensor X, int length=3) -> Tensor Y",
                             Options().plan<PlanAffix>().kernel<SuffixCpu>(kCPU))
                         .op(R"(StringJoin(Tensor X, str delimiter=",", int axis=0) -> Tensor Y)",
                             Options().plan<PlanJoin>().kernel<JoinCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
