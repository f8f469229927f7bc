#include "c2bridge/operators/cpu/scratch.h"

#include <vector>

#include "c2bridge/core/tensor.h"

namespace c2bridge::cpu {
namespace {

struct Blocks {
  std::vector<Tensor> all;
  size_t in_use = 0;
};

Blocks& ThreadBlocks() {
  thread_local Blocks blocks;
  return blocks;
}

void* TakeBlock(size_t bytes) {
  Blocks& blocks = ThreadBlocks();
  if (blocks.in_use == blocks.all.size()) blocks.all.emplace_back(Shape{0}, c10::kByte);
  const Tensor& block = blocks.all[blocks.in_use];
  if (bytes > block.nbytes()) block.Resize(bytes);
  ++blocks.in_use;
  return block.write_raw();
}

}  // namespace

ScratchBlock::ScratchBlock(size_t bytes) : address_(TakeBlock(bytes)) {}

ScratchBlock::~ScratchBlock() { --ThreadBlocks().in_use; }

}  // namespace c2bridge::cpu
