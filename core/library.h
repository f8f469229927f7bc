// Shared libraries: where ours is, and loading those that hold users' operators.
#pragma once

#include <filesystem>

#include "c2bridge/core/function_ref.h"

namespace c2bridge {

// The folder of libc2bridge.so.
std::filesystem::path LibraryFolder();

// Loads a library, which registers its operators. It stays mapped, since a net or another thread
// may hold one of its kernels. Throws if it cannot be loaded or any of its registrations fails.
void LoadOperatorLibrary(const std::filesystem::path& path);

// Runs a registration. An exception cannot leave a library's static initialiser, so one that is
// thrown while LoadOperatorLibrary() runs is kept, and thrown from there.
void GuardRegistration(FunctionRef<void()> registration);

}  // namespace c2bridge
