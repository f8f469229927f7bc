#include "c2bridge/cli/config.h"

#include <filesystem>

#include "c2bridge/core/error.h"
#include "c2bridge/core/library.h"

namespace c2bridge::cli {
namespace {

std::filesystem::path IncludeFolder() {
  std::filesystem::path folder = (LibraryFolder() / C2BRIDGE_INCLUDE_FROM_LIB).lexically_normal();
  C2B_CHECK(exists(folder / "c2bridge/proto/caffe2.pb.h"),
            "this c2bridge is not installed; use `pip install` or `cmake --install` first");
  return folder;
}

}  // namespace

std::string CompilerFlags() {
  return Format("-std=c++20 -isystem {0} -isystem {0}/c2bridge/compat/include {1}",
                IncludeFolder().string(), C2BRIDGE_DEPENDENCY_CFLAGS);
}

std::string LinkerFlags() {
  return Format("-L{0} -Wl,-rpath,{0} -lc2bridge {1}", LibraryFolder().string(),
                C2BRIDGE_DEPENDENCY_LIBS);
}

std::string InstallPrefix() { return IncludeFolder().parent_path(); }

}  // namespace c2bridge::cli
