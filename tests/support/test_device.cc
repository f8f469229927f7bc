#include "c2bridge/tests/support/test_device.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "c2bridge/operators/builtin_export.h"

namespace c2bridge::test {
namespace {

class TestDeviceBackend final : public DeviceBackend {
 public:
  static TestDeviceBackend& Instance() {
    static auto& instance = *new TestDeviceBackend;
    return instance;
  }

  int device_count() override { return 2; }

  std::unique_ptr<caffe2::BaseContext> MakeContext(Device device) override {
    return std::make_unique<TestContext>(device);
  }

  void* Allocate(Device device, size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    C2B_CHECK(!state.is_lost, "{} is lost", device);
    C2B_CHECK(state.bytes_in_use + bytes <= TestDeviceState::kCapacity,
              "out of memory on {}: cannot allocate {} bytes", device, bytes);
    void* data = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    blocks_[data] = bytes;
    state.bytes_in_use += bytes;
    ++state.allocations;
    queue_.emplace_back([=] { std::memset(data, 0x7F, bytes); });
    return data;
  }

  void Free(Device /*device*/, void* data) noexcept override {
    const std::scoped_lock lock(mutex_);
    state.bytes_in_use -= blocks_[data];
    queue_.emplace_back([this, data] { munmap(data, blocks_.extract(data).mapped()); });
  }

  void Copy(size_t bytes, const void* source, Device source_device, void* target,
            Device target_device) override {
    if (source_device.is_cpu()) {
      Enqueue(
          [target, kept = std::string(static_cast<const char*>(source), bytes)] {
            kept.copy(static_cast<char*>(target), kept.size());
          },
          &state.uploads);
    } else {
      Enqueue([=] { std::memcpy(target, source, bytes); },
              target_device.is_cpu() ? &state.downloads : nullptr);
    }
    if (target_device.is_cpu()) Wait(source_device);
  }

  void Wait(Device device) override {
    const std::scoped_lock lock(mutex_);
    C2B_CHECK(!state.is_lost, "{} is lost", device);
    ++state.waits;
    Protect(PROT_READ | PROT_WRITE);
    for (const auto& work : std::exchange(queue_, {})) work();
    Protect(PROT_NONE);
  }

  FaultRecord& Faults(Device /*device*/) override {
    thread_local FaultRecord record;
    return record;
  }

  void Enqueue(std::function<void()> work, int* counter = nullptr) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    if (counter != nullptr) ++*counter;
  }

  TestDeviceState state;

 private:
  void Protect(int access) const {
    for (const auto& [data, bytes] : blocks_) mprotect(data, bytes, access);
  }

  std::mutex mutex_;
  std::map<void*, size_t> blocks_;
  std::vector<std::function<void()>> queue_;
};

}  // namespace

void TestContext::Enqueue(std::function<void()> work) {
  TestDeviceBackend::Instance().Enqueue(std::move(work));
}

TestDeviceState& TestDevice() { return TestDeviceBackend::Instance().state; }

void StartTestDevice() {
  ExportBuiltins<TestContext>();
  RegisterDeviceBackend(kTestDevice.type(), &TestDeviceBackend::Instance());
}

}  // namespace c2bridge::test
