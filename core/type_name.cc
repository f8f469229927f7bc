#include "c2bridge/core/type_name.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace c2bridge {

std::string TypeName(const std::type_info& type) {
  if (type == typeid(std::string)) return "std::string";
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

}  // namespace c2bridge
