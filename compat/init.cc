#include "c2bridge/compat/init.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>

#include "c2bridge/core/logging.h"
#include "c2bridge/core/parallel.h"

namespace caffe2::inline c2b {
namespace {

// Applies `words[0]` if it is one of Caffe2's flags. Returns how many words that took.
size_t TakeCaffe2Flag(std::span<char*> words) {
  const std::string text = words[0];
  const size_t equals = text.find('=');
  if (!text.starts_with("--caffe2_")) return 0;
  const std::string name = text.substr(0, equals).substr(2);
  if (gflags::CommandLineFlagInfo own; gflags::GetCommandLineFlagInfo(name.c_str(), &own)) return 0;
  if (name != "caffe2_log_level" && name != "caffe2_omp_num_threads") return 1;

  const bool takes_next = equals == std::string::npos && words.size() > 1;
  const auto value =
      static_cast<int>(std::strtol(takes_next ? words[1] : &text[equals + 1], nullptr, 0));
  if (name == "caffe2_log_level") {
    FLAGS_minloglevel = std::max(value, 0);
  } else if (value > 0) {
    c2bridge::SetNumThreads(value);
  }
  return takes_next ? 2 : 1;
}

}  // namespace

bool GlobalInit(int* argc, char*** argv) {
  GlobalInit();
  if (argc == nullptr || *argc == 0) return true;
  std::span<char*> rest(*argv + 1, *argc - 1);
  for (*argc = 1; !rest.empty();) {
    const size_t taken = TakeCaffe2Flag(rest);
    if (taken == 0) (*argv)[(*argc)++] = rest[0];
    rest = rest.subspan(std::max<size_t>(taken, 1));
  }
  gflags::ParseCommandLineFlags(argc, argv, true);
  return true;
}

bool GlobalInit() {
  c2bridge::InitLogging();
  return true;
}

}  // namespace caffe2::inline c2b
