#include "c2bridge/compat/init.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "c2bridge/core/logging.h"
#include "c2bridge/core/parallel.h"

namespace caffe2::inline c2b {
namespace {

// Returns whether `word` is one of Caffe2's flags, rather than the program's.
bool ApplyCaffe2Flag(const char* word) {
  const std::string_view text = word;
  const size_t equals = std::min(text.find('='), text.size());
  if (!text.starts_with("--caffe2_")) return false;
  const std::string name(text.substr(2, equals - 2));
  if (gflags::CommandLineFlagInfo ignored; gflags::GetCommandLineFlagInfo(name.c_str(), &ignored))
    return false;

  const auto value =
      static_cast<int>(std::strtol(word + std::min(equals + 1, text.size()), nullptr, 0));
  if (name == "caffe2_log_level") FLAGS_minloglevel = std::max(value, 0);
  if (name == "caffe2_omp_num_threads" && value > 0) c2bridge::SetNumThreads(value);
  return true;
}

}  // namespace

bool GlobalInit(int* argc, char*** argv) {
  GlobalInit();
  if (argc == nullptr || *argc == 0) return true;
  *argc = static_cast<int>(std::remove_if(*argv + 1, *argv + *argc, ApplyCaffe2Flag) - *argv);
  gflags::ParseCommandLineFlags(argc, argv, true);
  return true;
}

bool GlobalInit() {
  c2bridge::InitLogging();
  return true;
}

}  // namespace caffe2::inline c2b
