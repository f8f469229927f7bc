// `c2bridge config`. The paths follow the installation wherever it has been moved.
#pragma once

#include <string>

namespace c2bridge::cli {

std::string CompilerFlags();
std::string LinkerFlags();
std::string InstallPrefix();

}  // namespace c2bridge::cli
