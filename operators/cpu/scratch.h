#pragma once

#include <cstddef>
#include <cstdint>

namespace c2bridge::cpu {

// Memory for the length of a scope, with unspecified contents. It comes from the calling thread's
// stack of blocks, which all nodes share and which stops allocating once it has grown.
class ScratchBlock {
 public:
  explicit ScratchBlock(size_t bytes);
  ScratchBlock(const ScratchBlock&) = delete;
  ScratchBlock& operator=(const ScratchBlock&) = delete;
  ~ScratchBlock();

  void* address() const { return address_; }

 private:
  void* address_;
};

template <class T>
class Scratch : public ScratchBlock {
 public:
  explicit Scratch(int64_t count) : ScratchBlock(static_cast<size_t>(count) * sizeof(T)) {}

  T* data() const { return static_cast<T*>(address()); }
  T& operator[](int64_t index) const { return data()[index]; }
};

}  // namespace c2bridge::cpu
