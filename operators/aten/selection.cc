// ATen functions that move or pick elements.
#include <utility>
#include <vector>

#include "c2bridge/operators/aten/functions.h"
#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/common/indices.h"
#include "c2bridge/operators/cpu/backend.h"
#include "c2bridge/operators/cpu/strided_copy.h"
#include "c2bridge/operators/elementwise/broadcast.h"
#include "c2bridge/operators/elementwise/cast-inl.h"
#include "c2bridge/operators/shape/rearrange.h"

namespace c2bridge {
namespace {

StridedCopyPlan PlanView(const Tensor& x, const Shape& extents, const Shape& strides, Outputs out) {
  void* y = out.Make(0, x.scalar_type(), extents);
  Walk<1> walk;
  for (int axis = 0; axis < extents.rank(); ++axis) walk.AddAxis(extents[axis], {strides[axis]});
  return {x.scalar_type(), walk, 0, x.read_raw(), y};
}

StridedCopyPlan PlanTranspose(const Tensor& x, int64_t dim0, int64_t dim1, Outputs out) {
  Shape extents = x.shape();
  Shape strides = StridesOf(extents);
  for (Shape* each : {&extents, &strides})
    std::swap((*each)[x.canonical_axis_index(dim0)], (*each)[x.canonical_axis_index(dim1)]);
  return PlanView(x, extents, strides, out);
}

StridedCopyPlan PlanUnfold(const Tensor& x, int64_t dimension, int64_t size, int64_t step,
                           Outputs out) {
  const int axis = x.canonical_axis_index(dimension);
  const int64_t extent = x.size(axis);
  C2B_CHECK(size >= 0 && size <= extent && step >= 1,
            "size must be 0 to {} and step at least 1, not {} and {}", extent, size, step);
  Shape extents = x.shape().Append(size);
  Shape strides = StridesOf(x.shape());
  strides.push_back(strides[axis]);
  extents[axis] = ((extent - size) / step) + 1;
  strides[axis] *= std::min(step, extent);
  return PlanView(x, extents, strides, out);
}

void ViewCpu(const StridedCopyPlan& p, CPUContext& /*context*/) {
  cpu::StridedCopy(p.type, p.walk, p.x, p.offset, p.y);
}

CastPlan PlanTypeAs(const Tensor& x, const Tensor& other, Outputs out) {
  const ScalarType type = other.scalar_type();
  for (const ScalarType each : {x.scalar_type(), type}) CheckType(NumberTypes{}, each);
  return {x.scalar_type(), type, x.numel(), x.read_raw(), out.Make(0, type, x.shape())};
}

// Where the selected blocks of a tensor start, in elements.
struct Selection {
  Shape shape;
  std::vector<int64_t> offsets{0};
};

// Both advance `axis` past the axes of `x` that they use up.
Selection SelectByMask(const Tensor& x, const Tensor& mask, int& axis) {
  C2B_CHECK(mask.dim() <= x.dim() - axis && x.shape().Sub(axis, axis + mask.dim()) == mask.shape(),
            "the mask {} does not match {} from axis {} on", mask, x, axis);
  axis += mask.dim();
  const int64_t block = x.size_from_dim(axis);
  const auto* flags = static_cast<const uint8_t*>(mask.read_raw());
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < mask.numel(); ++i) {
    if (flags[i] != 0) offsets.push_back(i * block);
  }
  return {{std::ssize(offsets)}, std::move(offsets)};
}

Selection SelectByPosition(const Tensor& x, const Tensor& positions, int& axis) {
  C2B_CHECK(axis < x.dim(), "there are too many indices for {}", x);
  const IndexRange range{x.size(axis++), /*wraps=*/true};
  const Indices indices(positions);
  range.Check(indices);
  const int64_t block = x.size_from_dim(axis);
  std::vector<int64_t> offsets(indices.size());
  for (int64_t i = 0; i < indices.size(); ++i) offsets[i] = range.Position(indices[i]) * block;
  return {positions.shape(), std::move(offsets)};
}

Selection Combine(const Selection& a, const Selection& b) {
  const Shape shape = BroadcastShapes(a.shape, b.shape);
  Selection both{shape, std::vector<int64_t>(shape.numel())};
  const Walk<2> walk = BroadcastWalk(a.shape, b.shape, shape);
  for (int64_t i = 0; i < std::ssize(both.offsets); ++i) {
    const Walk<2>::Offsets at = walk.OffsetsOf(i);
    both.offsets[i] = a.offsets[at[0]] + b.offsets[at[1]];
  }
  return both;
}

// NumPy's indexing with arrays, on the leading axes.
void Index(const Tensor& x, ArrayRef<Tensor> indices, Outputs out) {
  Selection selection;
  int axis = 0;
  for (const Tensor& index : indices) {
    const bool is_mask = index.IsType<bool>() || index.IsType<uint8_t>();
    selection = Combine(selection, (is_mask ? SelectByMask : SelectByPosition)(x, index, axis));
  }
  const int64_t block = x.size_from_dim(axis);
  const auto* source = static_cast<const char*>(x.read_raw());
  auto* y = static_cast<char*>(
      out.Make(0, x.scalar_type(), selection.shape.Extend(x.shape().Sub(axis, x.dim()))));
  for (const int64_t offset : selection.offsets) {
    CopyElements(x.scalar_type(), block, source + (offset * x.itemsize()), kCPU, y, kCPU);
    y += block * x.itemsize();
  }
}

const auto selection =
    c10::RegisterOperators()
        .op(InAten("transpose(Tensor self, int dim0, int dim1) -> Tensor"),
            Options().plan<PlanTranspose>().kernel<ViewCpu>(kCPU))
        .op(InAten("unfold(Tensor self, int dimension, int size, int step) -> Tensor"),
            Options().plan<PlanUnfold>().kernel<ViewCpu>(kCPU))
        .op(InAten("type_as(Tensor self, Tensor other) -> Tensor"),
            Options().plan<PlanTypeAs>().kernel<RunCast<CpuBackend>>(kCPU))
        .op(InAten("index(Tensor self, Tensor[] indices) -> Tensor"), DataDependent<Index>());

}  // namespace
}  // namespace c2bridge
