#include "c2bridge/proto/file_io.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

namespace c2bridge {
namespace {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

[[noreturn]] void FailOn(const char* verb, const fs::path& path, int code = errno) {
  throw std::system_error(code, std::generic_category(),
                          std::string("cannot ") + verb + " \"" + path.string() + '"');
}

bool WriteAll(std::FILE* file, std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0;
}

}  // namespace

std::string ReadFile(const fs::path& path, size_t max_bytes) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) FailOn("read", path);

  // A pipe has no size, so read until the end in any case.
  std::error_code no_size;
  const size_t size = fs::file_size(path, no_size);
  if (!no_size && size > max_bytes) FailOn("read", path, EFBIG);
  constexpr size_t kSmallestRead = 1 << 16;
  std::string bytes;
  for (size_t step = no_size ? kSmallestRead : size + 1;; step = std::max(step, bytes.size())) {
    const size_t start = bytes.size();
    bytes.resize(start + step);
    bytes.resize(start + std::fread(&bytes[start], 1, step, file.get()));
    if (std::ferror(file.get()) != 0) FailOn("read", path);
    if (bytes.size() > max_bytes) FailOn("read", path, EFBIG);
    if (bytes.size() < start + step) return bytes;
  }
}

void WriteFile(const fs::path& path, std::string_view bytes) {
  std::error_code ignored;
  const fs::file_status earlier = fs::status(path, ignored);
  if (fs::exists(earlier) && !fs::is_regular_file(earlier)) {  // A pipe or a terminal.
    const File file(std::fopen(path.c_str(), "wbe"));
    if (!file || !WriteAll(file.get(), bytes)) FailOn("write", path);
    return;
  }

  const fs::path target = fs::exists(earlier) ? fs::canonical(path) : path;
  const fs::path draft = target.parent_path() / (".draft" + std::to_string(std::random_device()()));
  const File file(std::fopen(draft.c_str(), "wbxe"));
  if (!file) FailOn("write", path);
  if (fs::exists(earlier)) fs::permissions(draft, earlier.permissions(), ignored);
  if (!WriteAll(file.get(), bytes) || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const int code = errno;
    fs::remove(draft, ignored);
    FailOn("write", path, code);
  }
}

}  // namespace c2bridge
