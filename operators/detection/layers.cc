#include "c2bridge/operators/detection/layers.h"

#include <algorithm>

#include "c2bridge/core/parallel.h"
#include "c2bridge/operators/builtin.h"
#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/cpu/normalization.h"
#include "c2bridge/operators/cpu/scratch.h"
#include "c2bridge/operators/cpu/strided_copy.h"
#include "c2bridge/operators/cpu/transpose.h"
#include "c2bridge/operators/indexing/gather.h"
#include "c2bridge/operators/shape/rearrange.h"

namespace c2bridge {
namespace {

AffineChannelPlan PlanAffineChannel(const Tensor& x, const Tensor& scale, const Tensor& bias,
                                    const Layout& layout, Outputs out) {
  const ChannelView view = layout.View(x.shape());
  C2B_CHECK(scale.numel() == view.channels && bias.numel() == view.channels,
            "X has {}, but scale is {} and bias is {}", Counted(view.channels, "channel"), scale,
            bias);
  return {view, x.read<float>(), scale.read<float>(), bias.read<float>(),
          out.Make<float>(0, x.shape())};
}

void AffineChannelCpu(const AffineChannelPlan& p, CPUContext& /*context*/) {
  cpu::ScaleChannels(p.view, p.x, p.scale, p.bias, p.y);
}

GroupSoftmaxPlan PlanGroupSoftmax(const Tensor& x, int64_t classes, const Layout& layout,
                                  Outputs out) {
  const auto [outer, channels, inner] = layout.View(x.shape());
  C2B_CHECK(classes > 0 && channels % classes == 0, "{} cannot form groups of {}",
            Counted(channels, "channel"), classes);
  return {{outer * (channels / classes), classes, inner},
          x.read<float>(),
          out.Make<float>(0, x.shape())};
}

void GroupSoftmaxCpu(const GroupSoftmaxPlan& p, CPUContext& /*context*/) {
  constexpr int64_t kTilePixels = 64;
  const int64_t classes = p.view.channels;
  const int64_t pixels = p.view.inner;
  ParallelFor(p.view.outer, GrainFor(classes * pixels), [&](int64_t begin, int64_t end) {
    const cpu::Scratch<float> tile(std::min(kTilePixels, pixels) * classes);
    for (int64_t group = begin; group < end; ++group) {
      for (int64_t first = 0; first < pixels; first += kTilePixels) {
        const int64_t start = (group * classes * pixels) + first;
        const int64_t count = std::min(kTilePixels, pixels - first);
        cpu::Transpose(classes, count, p.x + start, pixels, tile.data(), classes);
        cpu::Softmax(count, classes, tile.data(), tile.data());
        cpu::Transpose(count, classes, tile.data(), classes, p.y + start, pixels);
      }
    }
  });
}

GatherPlan PlanBatchPermutation(const Tensor& x, const Tensor& indices, Outputs out) {
  C2B_CHECK(x.dim() >= 1 && indices.shape().equals({x.size(0)}),
            "expected an index for each row of {}, not {}", x, indices);
  return {.type = x.scalar_type(),
          .outer = 1,
          .picks = x.size(0),
          .block = x.size_from_dim(1),
          .index_stride = 0,
          .range = {.size = x.size(0)},
          .indices = Indices(indices),
          .data = x.read_raw(),
          .y = out.Make(0, x.scalar_type(), x.shape())};
}

void BatchPermutationCpu(const GatherPlan& p, CPUContext& /*context*/) {
  p.range.Check(p.indices);
  VisitMovableType(p.type, [&]<class T> {
    ParallelFor(p.picks, GrainFor(p.block), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::copy_n(static_cast<const T*>(p.data) + (p.indices[row] * p.block), p.block,
                    static_cast<T*>(p.y) + (row * p.block));
      }
    });
  });
}

// The top left of each image of `x`, as large as those of `like`, which may lack channels.
StridedCopyPlan PlanSpatialNarrowAs(const Tensor& x, const Tensor& like, Outputs out) {
  C2B_CHECK(x.dim() == 4 && (like.dim() == 3 || like.dim() == 4) && like.size(0) == x.size(0) &&
                (like.dim() == 3 || like.size(1) == x.size(1)) && like.size(-2) <= x.size(2) &&
                like.size(-1) <= x.size(3),
            "cannot narrow {} to the height and width of {}", x, like);
  const Shape shape{x.size(0), x.size(1), like.size(-2), like.size(-1)};
  const Shape strides = StridesOf(x.shape());
  Walk<1> walk;
  for (int axis = 0; axis < shape.rank(); ++axis) walk.AddAxis(shape[axis], {strides[axis]});
  return {x.scalar_type(), walk, 0, x.read_raw(), out.Make(0, x.scalar_type(), shape)};
}

void SpatialNarrowAsCpu(const StridedCopyPlan& p, CPUContext& /*context*/) {
  cpu::StridedCopy(p.type, p.walk, p.x, p.offset, p.y);
}

const auto layers =
    Builtins()
        .op(R"(AffineChannel(Tensor X, Tensor scale, Tensor bias, str order="NCHW") -> Tensor Y)",
            Options()
                .plan<PlanAffineChannel>()
                .kernel<AffineChannelCpu>(kCPU)
                .inplace(0, 0)
                .weights({1, 2}))
        .op(R"(GroupSpatialSoftmax(Tensor X, int num_classes=81, str order="NCHW") -> Tensor Y)",
            Options().plan<PlanGroupSoftmax>().kernel<GroupSoftmaxCpu>(kCPU))
        .op("BatchPermutation(Tensor X, Tensor indices) -> Tensor Y",
            Options().plan<PlanBatchPermutation>().kernel<BatchPermutationCpu>(kCPU))
        .op("SpatialNarrowAs(Tensor A, Tensor B) -> Tensor C",
            Options().plan<PlanSpatialNarrowAs>().kernel<SpatialNarrowAsCpu>(kCPU));

}  // namespace
}  // namespace c2bridge
