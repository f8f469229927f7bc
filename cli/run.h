#pragma once

#include <optional>
#include <string>
#include <vector>

#include "c2bridge/cli/image.h"

namespace c2bridge::cli {

// See `c2bridge run --help`.
struct RunOptions {
  std::string init_net, predict_net;
  std::vector<std::string> inputs, outputs, save;
  std::string labels, device;
  std::optional<int> top, threads;
  bool json = false;
  ImageOptions image;
};

void Run(const RunOptions& options);

}  // namespace c2bridge::cli
