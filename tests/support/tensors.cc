#include "c2bridge/tests/support/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <type_traits>

#include "c2bridge/operators/common/data_type_argument.h"

namespace c2bridge::test {
namespace {

template <class Element>
constexpr bool kIsReal = std::is_floating_point_v<Element> || std::is_same_v<Element, c10::Half>;

template <class Element>
Element ParseElement(const std::string& word) {
  if constexpr (std::is_same_v<Element, std::string>) {
    return word;
  } else if constexpr (std::is_same_v<Element, double>) {
    return std::strtod(word.c_str(), nullptr);
  } else if constexpr (kIsReal<Element>) {
    return std::strtof(word.c_str(), nullptr);
  } else {
    return static_cast<Element>(std::stoll(word));
  }
}

// The same formula as in tests/operators/recorded.
template <class Element>
Element MixedElement(int64_t position, bool is_quantized) {
  const uint32_t hash = static_cast<uint32_t>(position) * 2654435761U;
  const int value = is_quantized ? static_cast<int>((hash >> 16U) % 256)
                                 : static_cast<int>((hash >> 16U) % 33) - 16;
  if constexpr (std::is_same_v<Element, std::string>) {
    return std::to_string(value);
  } else {
    return static_cast<Element>(kIsReal<Element> ? static_cast<float>(value) / 8
                                                 : static_cast<float>(value));
  }
}

template <class Element>
bool AreClose(const Element& actual, const Element& expected, double largest) {
  if constexpr (kIsReal<Element>) {
    const double a = actual;
    const double e = expected;
    return a == e || (std::isnan(a) && std::isnan(e)) ||
           (std::isfinite(e) && std::abs(a - e) <= (1e-4 * std::abs(e)) + (1e-5 * largest));
  } else {
    return actual == expected;
  }
}

template <class Element>
testing::AssertionResult ValuesMatch(const Element* actual, std::span<const Element> expected) {
  double largest = 1;
  if constexpr (kIsReal<Element>) {
    // Up to a point, so that one huge value does not excuse all the others.
    for (const double value : expected)
      largest = std::max(largest, std::abs(value) < 1e4 ? std::abs(value) : 0);
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    if (AreClose(actual[i], expected[i], largest)) continue;
    using Shown = std::conditional_t<kIsReal<Element>, double, Element>;
    return testing::AssertionFailure()
           << Format("element {} is {}, not {}", i, Shown(actual[i]), Shown(expected[i]));
  }
  return testing::AssertionSuccess();
}

}  // namespace

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream >> std::ws, part, separator);) parts.push_back(part);
  return parts;
}

Tensor T(std::string_view text, Device device) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  Shape shape;
  for (const std::string& extent : Split(text.substr(open + 1, close - open - 1), ',')) {
    shape.push_back(std::stoll(extent));
  }
  const size_t type_end = text.find_first_of("([");
  const ScalarType type =
      DataTypeArgument::Bind(std::string(text.substr(0, type_end))).type.value_or(c10::kFloat);
  const std::vector<std::string> words = Split(text.substr(close + 1), ' ');
  const bool is_meta = words.empty() && shape.numel() > 0;
  const Tensor tensor(shape, type, is_meta ? c10::kMeta : c10::kCPU);
  if (type_end != open) {
    const auto parts = Split(text.substr(type_end + 1, open - type_end - 2), ',');
    tensor.set_quantization({{std::stof(parts.at(0)), std::stoi(parts.at(1))}});
  }
  if (is_meta) return tensor;

  const bool is_mixed = !words.empty() && words[0].starts_with('~');
  C2B_CHECK(is_mixed || std::ssize(words) == shape.numel(), "the test has a bad tensor: {}", text);
  const int64_t start = is_mixed ? std::stoll(words[0].substr(1)) : 0;
  VisitType(AllTypes{}, type, [&]<class Element> {
    auto* values = tensor.write<Element>();
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      values[i] = is_mixed ? MixedElement<Element>(start + i, type_end != open)
                           : ParseElement<Element>(words[i]);
    }
  });
  return device.is_cpu() ? tensor : tensor.CopyTo(device);
}

std::vector<Tensor> Tensors(std::string_view texts) {
  std::vector<Tensor> tensors;
  for (const std::string& text : Split(texts, ';')) tensors.push_back(T(text));
  return tensors;
}

testing::AssertionResult Matches(const Tensor& actual, const Tensor& expected) {
  if (!actual.defined() || actual.scalar_type() != expected.scalar_type() ||
      actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << Format("got {}, not {}", actual, expected);
  }
  if (actual.quantization() != expected.quantization())
    return testing::AssertionFailure() << Format("{} has the wrong scale or zero point", actual);
  testing::AssertionResult result = testing::AssertionSuccess();
  if (expected.device().type() == c10::kMeta || expected.numel() == 0) return result;
  VisitType(AllTypes{}, expected.scalar_type(), [&]<class Element> {
    result = ValuesMatch<Element>(
        actual.OnHost().read<Element>(),
        {expected.OnHost().read<Element>(), static_cast<size_t>(expected.numel())});
  });
  return result;
}

testing::AssertionResult Matches(const Tensor& actual, std::string_view expected) {
  return Matches(actual, T(expected));
}

testing::AssertionResult Fails(FunctionRef<void()> action, std::string_view fragment) {
  try {
    action();
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find(fragment) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "the error lacks \"" << fragment << "\": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace c2bridge::test
