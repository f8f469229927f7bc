// Failures here are std::system_error, with the path and the cause.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace c2bridge {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// A file that is written beside its path, and takes that path only when it is whole. After a
// failure or a crash, an earlier file there is unharmed. A pipe or a terminal is written directly.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void Append(std::string_view bytes);
  void Flush();
  void Publish();

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;  // Empty if there is none to rename or remove.
  File file_;
};

std::string ReadFile(const std::filesystem::path& path, size_t max_bytes);
// Through a DraftFile.
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace c2bridge
