#include "c2bridge/core/library.h"

#include <dlfcn.h>

#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "c2bridge/core/error.h"

namespace c2bridge {
namespace {

// Set while this thread loads a library.
std::vector<std::string>*& RegistrationErrors() {
  thread_local std::vector<std::string>* errors = nullptr;
  return errors;
}

}  // namespace

std::filesystem::path LibraryFolder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&RegistrationErrors), &self);
  return std::filesystem::weakly_canonical(self.dli_fname).parent_path();
}

void LoadOperatorLibrary(const std::filesystem::path& path) {
  const std::string name = Quoted(path.string());
  C2B_CHECK(is_regular_file(path), "cannot load the operator library {}: no such file", name);

  // Initialisers run once, so a library's errors are kept for later attempts.
  static std::recursive_mutex mutex;
  static auto& errors_by_library = *new std::map<void*, std::vector<std::string>>;
  const std::scoped_lock lock(mutex);

  std::vector<std::string> errors;
  std::vector<std::string>* const outer = std::exchange(RegistrationErrors(), &errors);
  void* library = dlopen(absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  RegistrationErrors() = outer;
  C2B_CHECK(library != nullptr, "cannot load the operator library {}: {}", name, dlerror());

  const auto& kept = errors_by_library.try_emplace(library, std::move(errors)).first->second;
  C2B_CHECK(kept.empty(), "the operator library {} has faulty registrations:\n  {}", name,
            Join(kept, "\n  "));
}

void GuardRegistration(FunctionRef<void()> registration) {
  try {
    registration();
  } catch (const std::exception& error) {
    if (RegistrationErrors() == nullptr) throw;
    RegistrationErrors()->emplace_back(error.what());
  }
}

}  // namespace c2bridge
