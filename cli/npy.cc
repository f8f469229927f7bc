#include "c2bridge/cli/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <span>

#include "c2bridge/cli/call.h"

namespace c2bridge::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
// NumPy's codes, in the order of ScalarType.
constexpr auto kCodes =
    std::to_array<std::string_view>({"f4", "f8", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "b1"});

std::string_view Take(std::string_view& bytes, size_t count) {
  C2B_CHECK(count <= bytes.size(), "the file is truncated");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view TakeHeader(std::string_view& bytes) {
  const char version = Take(bytes, kMagic.size() + 2)[kMagic.size()];
  C2B_CHECK(version >= 1 && version <= 3, "version {} of the .npy format is unknown", version);
  const std::string_view field = Take(bytes, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return Take(bytes, length);
}

// The header is a Python dict. Returns what follows `key` and any of `skipped`, up to any of
// `stop`.
std::string_view Value(std::string_view header, std::string_view key, std::string_view skipped,
                       std::string_view stop) {
  const size_t start = header.find_first_not_of(skipped, header.find(':', header.find(key)));
  const size_t end = header.find_first_of(stop, start);
  C2B_CHECK(end != std::string_view::npos, "the .npy header lacks its {}", key);
  return header.substr(start, end - start);
}

Shape ParseShape(std::string_view text) {
  Shape shape;
  // Python 2 wrote an L after long integers.
  for (size_t at = 0; (at = text.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(&text[at], text.data() + text.size(), extent);
    C2B_CHECK(error == std::errc(), "the .npy header has the shape {}", Quoted(text));
    shape.push_back(extent);
    at = end - text.data();
  }
  return shape;
}

}  // namespace

bool IsNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Tensor DecodeNpy(std::string_view bytes) {
  const std::string_view header = TakeHeader(bytes);
  const std::string_view descr = Value(header, "descr", ": '\"", "'\"");
  const auto* code = std::ranges::find(kCodes, descr.substr(1));
  C2B_CHECK(code != kCodes.end(), "Caffe2 has no tensors of NumPy's type {}", Quoted(descr));
  const auto type = static_cast<ScalarType>(code - kCodes.begin());
  const bool is_fortran = Value(header, "fortran_order", ": ", ", }") == "True";
  Shape shape = ParseShape(Value(header, "shape", ": (", ")"));
  if (is_fortran && shape.rank() > 0) std::reverse(&shape[0], &shape[0] + shape.rank());

  const size_t item = ElementSize(type);
  const std::string_view data = Take(bytes, shape.numel() * item);
  const Tensor tensor(shape, type);
  const std::span values(static_cast<char*>(tensor.write_raw()), data.size());
  std::ranges::copy(data, values.begin());
  for (size_t at = 0; descr[0] == '>' && at < values.size(); at += item) {
    std::ranges::reverse(values.subspan(at, item));
  }
  if (type == c10::kBool) std::ranges::replace_if(values, std::identity(), 1);
  return is_fortran ? CallBuiltin("Transpose", {tensor}) : tensor;
}

std::string EncodeNpy(const Tensor& tensor) {
  const auto code = static_cast<size_t>(tensor.scalar_type());
  C2B_CHECK(code < kCodes.size(), "{} cannot be saved as .npy; use .json", tensor);
  std::string header = Format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                              kCodes.at(code), Join(tensor.shape()), tensor.dim() == 1 ? "," : "");
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = kMagic.size() + 4;
  header.append(kAlignment - 1 - ((kPreamble + header.size()) % kAlignment), ' ').push_back('\n');

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFFU), static_cast<char>(header.size() >> 8U)};
  return bytes.append(header).append(static_cast<const char*>(tensor.read_raw()), tensor.nbytes());
}

}  // namespace c2bridge::cli
