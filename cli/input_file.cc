#include "c2bridge/cli/input_file.h"

#include <filesystem>

#include "c2bridge/cli/call.h"
#include "c2bridge/cli/npy.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/proto/file_io.h"

namespace c2bridge::cli {
namespace {

constexpr size_t kMaxInputBytes = size_t{16} << 30U;

InputFile::Readings Decode(std::string_view bytes, ImageOptions options) {
  if (IsNpy(bytes)) {
    const Tensor array = DecodeNpy(bytes);
    return {array, array.IsType<double>() ? CastTo(c10::kFloat, array) : Tensor(), false};
  }
  C2B_CHECK(!bytes.starts_with("version https://git-lfs"),
            "it is a Git LFS pointer; fetch it with `git lfs pull`");
  C2B_CHECK(IsImage(bytes), "it is not a .npy, PNG or JPEG file");
  InputFile::Readings readings{.first = DecodeImage(bytes, options), .is_image = true};
  if (options.channels.empty() && options.mean.size() <= 1 && options.scale.size() <= 1) {
    options.channels = "grey";
    readings.second = DecodeImage(bytes, options);
  }
  return readings;
}

}  // namespace

InputFile::InputFile(const std::string& word) : path_(word) {
  std::error_code ignored;
  if (const size_t equals = word.find('=');
      equals != std::string::npos && !std::filesystem::exists(word, ignored)) {
    blob_ = word.substr(0, equals);
    path_ = word.substr(equals + 1);
  }
  const bool is_number = path_.find_first_not_of("0123456789.,-") == std::string::npos;
  C2B_CHECK(std::filesystem::exists(path_, ignored), "there is no input file {}{}", Quoted(path_),
            is_number ? "; separate an option's values with commas alone" : "");
}

InputFile::Readings InputFile::Read(const ImageOptions& options) const {
  const std::string bytes = ReadFile(path_, kMaxInputBytes);
  try {
    return Decode(bytes, options);
  } catch (const c10::Error&) {
    RethrowAt("cannot read " + Quoted(path_));
  }
}

}  // namespace c2bridge::cli
