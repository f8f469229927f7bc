// Intrusive reference counting: a handle is one pointer, and so fits in an IValue.
#pragma once

#include <sys/single_threaded.h>

#include <atomic>
#include <cstdint>
#include <utility>

namespace c2bridge {

class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;
  virtual ~RefCounted() = default;

 private:
  template <class T>
  friend class Ref;

  // Returns the new count. Like shared_ptr's, it takes no bus lock until the process has a thread.
  int32_t Add(int32_t step) noexcept {
    if (__libc_single_threaded == 0)
      return count_.fetch_add(step, std::memory_order_acq_rel) + step;
    const int32_t count = count_.load(std::memory_order_relaxed) + step;
    count_.store(count, std::memory_order_relaxed);
    return count;
  }

  std::atomic<int32_t> count_ = 1;
};

template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) noexcept : Ref(Share(other.object_)) {}
  Ref(Ref&& other) noexcept : object_(other.Release()) {}
  template <class Derived>
  Ref(Ref<Derived> other) noexcept : object_(other.Release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ && object_->Add(-1) == 0) delete object_;
  }

  template <class... Args>
  static Ref Make(Args&&... args) {
    return Adopt(new T(std::forward<Args>(args)...));
  }
  // Takes over a reference that the caller held.
  static Ref Adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  // Adds a reference.
  static Ref Share(T* object) noexcept {
    if (object) object->Add(1);
    return Adopt(object);
  }
  // Hands this reference to the caller.
  T* Release() noexcept { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  int use_count() const { return object_ ? object_->count_.load(std::memory_order_acquire) : 0; }

 private:
  T* object_ = nullptr;
};

}  // namespace c2bridge
