#include "c2bridge/proto/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>

#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

constexpr int kMaxNesting = 100;  // The binary parser's limit.

class FirstError final : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int column, const std::string& message) override {
#else
  void RecordError(int line, int column, absl::string_view message) override {
#endif
    if (!text_.empty()) return;
    if (line >= 0) {
      text_ = "line " + std::to_string(line + 1) + ", column " + std::to_string(column + 1) + ": ";
    }
    text_ += message;
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The length of the word, quoted string, comment or other character that `text` starts with.
size_t TokenLength(std::string_view text) {
  if (IsWordCharacter(text[0])) {
    return std::ranges::find_if_not(text, IsWordCharacter) - text.begin();
  }
  if (text[0] == '#') return std::min(text.find('\n'), text.size());
  if (text[0] != '"' && text[0] != '\'') return 1;
  size_t end = 1;
  while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

// Respells `cuda_gpu_id`, `hip_gpu_id` and `device_type: CUDA`, outside strings and comments.
std::string Modernize(std::string_view text) {
  std::string modern;
  modern.reserve(text.size());
  std::string_view previous_word;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, TokenLength(text));
    text.remove_prefix(token.size());
    caffe2::DeviceTypeProto device_type{};
    if (token == "cuda_gpu_id" || token == "hip_gpu_id") {
      modern += "device_id";
    } else if (previous_word == "device_type" &&
               caffe2::DeviceTypeProto_Parse(
                   (token.starts_with("PROTO_") ? "" : "PROTO_") + std::string(token),
                   &device_type)) {
      modern += std::to_string(device_type);
    } else {
      modern += token;
    }
    if (IsWordCharacter(token[0])) previous_word = token;
  }
  return modern;
}

}  // namespace

std::optional<std::string> TryParseText(std::string_view text, google::protobuf::Message& message) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxNesting);
  message.Clear();
  // Merging lets a field be set twice, as by both `cuda_gpu_id` and `hip_gpu_id`.
  if (parser.MergeFromString(Modernize(text), &message)) return std::nullopt;
  return error.text();
}

}  // namespace c2bridge
