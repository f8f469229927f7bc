#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace c2bridge {

// Both throw std::system_error, with the path and the cause.
std::string ReadFile(const std::filesystem::path& path, size_t max_bytes);
// After a failure or a crash, an earlier file at `path` is still whole.
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace c2bridge
