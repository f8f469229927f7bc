#include "c2bridge/core/device.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "c2bridge/core/error.h"

namespace c10::inline c2b {
namespace {

using Name = std::pair<DeviceType, std::string_view>;
constexpr auto kNames = std::to_array<Name>({
    {kCPU, "cpu"},
    {kCUDA, "cuda"},
    {kHIP, "hip"},
    {kMeta, "meta"},
    {DeviceType::OnlyForTest, "test"},
});

Device Parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto* name = std::ranges::find(kNames, text.substr(0, colon), &Name::second);
  const std::string_view digits = colon == std::string_view::npos ? "0" : text.substr(colon + 1);
  int index = -1;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), index).ptr;
  C2B_CHECK(name != kNames.end() && end == digits.data() + digits.size() && index >= 0 &&
                index <= (name->first == kCPU ? 0 : Device::kMaxIndex),
            "{} is not a device; write cpu, cuda, cuda:1 or hip:0", c2bridge::Quoted(text));
  return {name->first, index};
}

}  // namespace

Device::Device(std::string_view text) : Device(Parse(text)) {}

std::string ToString(DeviceType type) {
  const auto* name = std::ranges::find(kNames, type, &Name::first);
  return std::string(name == kNames.end() ? "unknown" : name->second);
}

std::string ToString(Device device) {
  if (device.is_cpu() || device.type() == kMeta) return ToString(device.type());
  return c2bridge::Format("{}:{}", device.type(), device.index());
}

}  // namespace c10::inline c2b
