// Writes the outputs of `c2bridge run` for other programs.
#pragma once

#include <string>
#include <vector>

#include "c2bridge/core/tensor.h"

namespace c2bridge::cli {

struct RunResult {
  std::vector<std::string> input_paths;
  std::vector<Tensor> outputs;  // On the host.
  bool has_image = false;
};

// A list with an object for each run. NaN and infinities, which JSON lacks, become strings.
std::string ToJson(const std::vector<std::string>& names, const std::vector<RunResult>& runs);

// Throws unless `paths` are .json files and either no .npy files or one for each output.
void CheckSavePaths(const std::vector<std::string>& paths, const std::vector<std::string>& names);
// A .npy file gets one output, with all runs joined along the first axis.
void Save(const std::vector<std::string>& paths, const std::vector<std::string>& names,
          const std::vector<RunResult>& runs);

}  // namespace c2bridge::cli
