#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "c2bridge/core/error.h"

namespace c2bridge::test {

class TemporaryFolder {
 public:
  TemporaryFolder() { C2B_CHECK(mkdtemp(path_.data()) != nullptr, "cannot make {}", path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "c2bridge-XXXXXX";
};

}  // namespace c2bridge::test
