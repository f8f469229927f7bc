#include "c2bridge/core/logging.h"

#include <glog/logging.h>

#include <cstdlib>
#include <mutex>
#include <set>

namespace c2bridge {

void InitLogging() {
  if (google::IsGoogleLoggingInitialized()) return;
  FLAGS_logtostderr = true;
  if (std::getenv("GLOG_log_prefix") == nullptr) FLAGS_log_prefix = false;
  google::InitGoogleLogging("c2bridge");
}

void Warn(const std::string& message) { LOG(WARNING) << "c2bridge: " << message; }

void WarnOnce(const std::string& message) {
  static std::mutex mutex;
  static auto& given = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (given.insert(message).second) Warn(message);
}

}  // namespace c2bridge
