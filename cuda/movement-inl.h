// Kernels that move elements, one element of the result at a time.
#pragma once

#include "c2bridge/cuda/queued_backend.h"
#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/indexing/embedding_bag.h"
#include "c2bridge/operators/indexing/gather.h"
#include "c2bridge/operators/shape/concat.h"
#include "c2bridge/operators/shape/rearrange.h"

namespace c2bridge {

template <class T>
struct StridedElement {
  StridedCopyPlan p;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    static_cast<T*>(p.y)[i] = static_cast<const T*>(p.x)[p.offset + p.walk.OffsetsOf(i)[0]];
  }
};

template <class Backend>
void RunStridedCopy(const StridedCopyPlan& p, typename Backend::Context& context) {
  VisitElementBits(p.type,
                   [&]<class T> { Backend::ForEach(p.walk.count, StridedElement<T>{p}, context); });
}

template <class T>
struct BlockElement {
  int64_t width;
  const T* from;
  int64_t from_pitch;
  T* to;
  int64_t to_pitch;

  C2B_HOST_DEVICE void operator()(int64_t row) const {
    const int64_t column = TakeDigit(row, width);
    to[(row * to_pitch) + column] = from[(row * from_pitch) + column];
  }
};

template <class Plan, class Backend>
void RunPieces(const Plan& p, typename Backend::Context& context) {
  VisitElementBits(p.type, [&]<class T> {
    int64_t start = 0;
    for (const Tensor& piece : p.pieces) {
      if (piece.numel() == 0) continue;
      const int64_t width = piece.numel() / p.rows;
      BlockElement<T> block{};
      if constexpr (std::is_same_v<Plan, ConcatPlan>) {
        block = {width, static_cast<const T*>(piece.read_raw()), width,
                 static_cast<T*>(p.whole) + start, p.columns};
      } else {
        block = {width, static_cast<const T*>(p.whole) + start, p.columns, SplitTarget<T>(piece),
                 width};
      }
      Backend::ForEach(piece.numel(), block, context);
      start += width;
    }
  });
}

template <class T>
struct GatherElement {
  GatherPlan p;
  FaultFlag bad_index;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t outer = i;
    const int64_t within = TakeDigit(outer, p.block);
    const int64_t pick = TakeDigit(outer, p.picks);
    const int64_t index = p.indices[(outer * p.index_stride) + pick];
    const auto* data = static_cast<const T*>(p.data);
    static_cast<T*>(p.y)[i] =
        p.range.Check(index, bad_index)
            ? data[(((outer * p.range.size) + p.range.Position(index)) * p.block) + within]
            : 0;
  }
};

template <class Backend>
void RunGather(const GatherPlan& p, typename Backend::Context& context) {
  VisitElementBits(p.type, [&]<class T> {
    Backend::ForEach(p.outer * p.picks * p.block,
                     GatherElement<T>{p, FlagFor(IndexRange::kFault, context)}, context);
  });
}

struct BagElement {
  EmbeddingBagPlan p;
  const int64_t* ends;
  FaultFlag bad_index, negative_length, wrong_total;

  C2B_HOST_DEVICE void operator()(int64_t i) const {
    int64_t bag = i;
    const int64_t column = TakeDigit(bag, p.width);
    const int64_t count = p.indices.size();
    if (p.lengths[bag] < 0) negative_length.Raise(p.lengths[bag]);
    if (bag == p.bags - 1 && ends[bag] != count) wrong_total.Raise(ends[bag], count);

    float sum = 0;
    for (int64_t next = std::max<int64_t>(ends[bag] - p.lengths[bag], 0);
         next < std::min(ends[bag], count); ++next) {
      if (!p.rows.Check(p.indices[next], bad_index)) continue;
      const int64_t at = (p.indices[next] * p.width) + column;
      sum += p.is_half ? static_cast<float>(static_cast<const Half*>(p.table)[at])
                       : static_cast<const float*>(p.table)[at];
    }
    p.y[i] = sum;
  }
};

template <class Backend>
void RunEmbeddingBag(const EmbeddingBagPlan& p, typename Backend::Context& context) {
  const Tensor ends({p.bags}, c10::kLong, context.device());  // It is freed in the queue's order.
  Backend::RunningSum(p.bags, p.lengths, ends.write<int64_t>(), context);
  Backend::ForEach(p.bags * p.width,
                   BagElement{p, ends.read<int64_t>(), FlagFor(IndexRange::kFault, context),
                              FlagFor(EmbeddingBagPlan::kNegativeLength, context),
                              FlagFor(EmbeddingBagPlan::kWrongTotal, context)},
                   context);
}

template <class Backend>
Builtins RegisterMovementKernels() {
  constexpr DeviceType kDevice = Backend::kDevice;
  return Builtins()
      .template kernel<RunStridedCopy<Backend>>(
          kDevice, {"Transpose", "NCHW2NHWC", "NHWC2NCHW", "ChannelShuffle", "Slice",
                    "SpatialNarrowAs", "Tile", "NumpyTile", "Expand"})
      .template kernel<RunPieces<ConcatPlan, Backend>>(kDevice, {"Concat", "DepthConcat"})
      .template kernel<RunPieces<SplitPlan, Backend>>(kDevice, {"Split", "DepthSplit"})
      .template kernel<RunGather<Backend>>(kDevice, {"Gather", "BatchGather", "BatchPermutation"})
      .template kernel<RunEmbeddingBag<Backend>>(kDevice, {"SparseLengthsSum"});
}

}  // namespace c2bridge
