// Reading nets, in the binary and the text format.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {

// Protocol Buffers cannot parse more.
inline constexpr size_t kMaxMessageBytes = (size_t{1} << 31U) - 1;

// Bytes that are not the message they should be.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The content decides the format. `origin` names the bytes in errors, which say what the bytes
// seem to be instead: a Git LFS pointer, an ONNX or Caffe 1 model, a truncated file.
// No bytes are a net without operators.
caffe2::NetDef ParseNet(std::string_view bytes, std::string_view origin);

// As ParseNet(), but an empty file is an error.
caffe2::NetDef ReadNet(const std::filesystem::path& path);

}  // namespace c2bridge
