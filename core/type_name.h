#pragma once

#include <string>
#include <typeinfo>

namespace c2bridge {

// A C++ type as its author wrote it, for messages.
std::string TypeName(const std::type_info& type);

}  // namespace c2bridge
