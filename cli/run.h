#pragma once

#include <optional>
#include <string>
#include <vector>

#include "c2bridge/cli/image.h"

namespace c2bridge::cli {

// See `c2bridge run --help`.
struct RunOptions {
  std::vector<std::string> files;  // The model, then the inputs.
  std::vector<std::string> outputs, save;
  std::string labels, device;
  std::optional<int> top, threads;
  bool json = false;
  ImageOptions image;
};

void Run(const RunOptions& options);

}  // namespace c2bridge::cli
