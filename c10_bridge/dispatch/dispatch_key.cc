#include "c2bridge/c10_bridge/dispatch/dispatch_key.h"

#include <cctype>
#include <ostream>

namespace c10::inline c2b {

std::string ToString(const DispatchKey& key) {
  if (key.is_catch_all()) return "CatchAll";
  std::string text = ToString(key.device());
  for (char& c : text) c = static_cast<char>(std::toupper(c));
  return key.types().empty() ? text : text + '(' + c2bridge::Join(key.types()) + ')';
}

std::ostream& operator<<(std::ostream& out, const DispatchKey& key) { return out << ToString(key); }

}  // namespace c10::inline c2b
