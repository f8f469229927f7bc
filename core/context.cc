#include "c2bridge/core/context.h"

#include "c2bridge/core/device_backend.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace caffe2 {

BaseContext::BaseContext(c10::DeviceType type, const DeviceOption& option)
    : device_(type, type == c10::kCPU ? 0 : option.device_id()) {
  if (option.has_random_seed()) seed_ = option.random_seed();
}

void BaseContext::FinishDeviceComputation() const {
  if (!device_.is_cpu()) c2bridge::BackendFor(device_).Synchronize(device_);
}

std::mt19937& BaseContext::RandGenerator() {
  if (!generator_) {
    generator_ = std::make_unique<std::mt19937>(seed_ ? *seed_ : std::random_device()());
  }
  return *generator_;
}

uint64_t BaseContext::NextRandomKey() {
  const uint64_t high = RandGenerator()();
  return high << 32U | RandGenerator()();
}

}  // namespace caffe2
