// c2bridge logs through glog, and only what a user should know: nothing in a normal run.
#pragma once

#include <string>

namespace c2bridge {

// Sends glog's warnings and errors to standard error, unless the program has set glog up itself.
void InitLogging();

void Warn(const std::string& message);
// Says nothing if the same message has been given before.
void WarnOnce(const std::string& message);

}  // namespace c2bridge
