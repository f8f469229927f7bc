#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "c2bridge/core/device.h"
#include "c2bridge/core/ref.h"
#include "c2bridge/core/scalar_type.h"

namespace c2bridge {

// Identifies the contents of a tensor, for caches of things derived from them. An address would
// miss in-place updates and reused memory.
struct Stamp {
  uint64_t storage_id = 0;
  uint64_t write_count = 0;
  // Someone holds a writable pointer whose writes are not counted. Equal stamps then prove
  // nothing, and a cache has to compare contents.
  bool exposed = false;

  friend bool operator==(const Stamp&, const Stamp&) = default;
};

// A block of memory on one device, which tensors may share.
class Storage final : public RefCounted {
 public:
  using Deleter = std::function<void(void*)>;

  // Allocates `count` elements. Strings start empty; other values are unspecified.
  Storage(c10::Device device, ScalarType type, int64_t count);
  // Wraps someone else's memory, which is therefore exposed. `deleter` may be empty.
  Storage(void* data, size_t capacity, Deleter deleter);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() override;

  void* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  bool is_external() const { return is_external_; }

  Stamp stamp() const { return {id_, write_count_, exposed_.load(std::memory_order_relaxed)}; }
  void CountWrite() { ++write_count_; }
  // Safe among concurrent readers of a shared weight.
  void Expose() {
    if (!exposed_.load(std::memory_order_relaxed)) exposed_.store(true, std::memory_order_relaxed);
  }

 private:
  static uint64_t NextId();

  void* data_ = nullptr;
  size_t capacity_;
  uint64_t id_ = NextId();
  uint64_t write_count_ = 0;
  std::atomic<bool> exposed_ = false;
  bool is_external_ = false;
  Deleter deleter_;
};

}  // namespace c2bridge
