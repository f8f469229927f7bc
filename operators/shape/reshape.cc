// Operators that keep a tensor's values and their order, and those that report on its shape.
#include "c2bridge/operators/shape/reshape.h"

#include <algorithm>
#include <optional>

#include "c2bridge/operators/common/copy.h"
#include "c2bridge/operators/common/host_only.h"
#include "c2bridge/operators/common/indices.h"

namespace c2bridge {
namespace {

// A 0 copies the extent of `x`, unless `x` is empty, and one -1 takes what is left.
Shape ResolveExtents(const Tensor& x, Shape shape) {
  const Shape asked = shape;
  std::optional<int> open_axis;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && x.numel() > 0) {
      C2B_CHECK(axis < x.dim(), "the 0 at axis {} of {} has no extent to copy", axis, asked);
      shape[axis] = x.size(axis);
    } else if (shape[axis] == -1) {
      C2B_CHECK(!open_axis, "the shape {} has more than one -1", asked);
      open_axis = axis;
      shape[axis] = 1;
    }
  }
  if (open_axis) {
    const int64_t known = shape.numel();
    C2B_CHECK(known == 0 || x.numel() % known == 0, "{} do not fill the shape {}",
              Counted(x.numel(), "element"), asked);
    shape[*open_axis] = known == 0 ? 0 : x.numel() / known;
  }
  return shape;
}

template <class T>
void WriteExtents(const Shape& shape, int output, Outputs out) {
  if (T* extents = out.MakeOnHost<T>(output, {shape.rank()})) std::ranges::copy(shape, extents);
}

CopyPlan PlanFlattenToVec(const Tensor& x, Outputs out) {
  C2B_CHECK(x.dim() >= 1, "X needs at least 1 dimension");
  return PlanCopyAs(x, {x.numel()}, out);
}

// The argument `dims`, sorted and without repeats.
struct AxisSet {
  static AxisSet Bind(IntArrayRef dims) {
    std::vector<int64_t> axes = dims.vec();
    std::ranges::sort(axes);
    axes.erase(std::ranges::unique(axes).begin(), axes.end());
    C2B_CHECK(!axes.empty() && axes[0] >= 0, "dims must be axes from 0 up, not {}", dims);
    return {Shape(axes)};
  }
  bool contains(int axis) const { return std::ranges::count(axes, axis) != 0; }

  Shape axes;
};

CopyPlan PlanExpandDims(const Tensor& x, const AxisSet& dims, Outputs out) {
  const int rank = x.dim() + dims.axes.rank();
  CanonicalAxis(dims.axes.back(), rank);
  Shape result;
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    result.push_back(dims.contains(axis) ? 1 : x.size(next++));
  }
  return PlanCopyAs(x, result, out);
}

CopyPlan PlanSqueeze(const Tensor& x, const AxisSet& dims, Outputs out) {
  for (const int64_t axis : dims.axes) {
    C2B_CHECK(x.size(axis) == 1, "axis {} has the extent {}, not 1", axis, x.size(axis));
  }
  Shape result;
  for (int axis = 0; axis < x.dim(); ++axis) {
    if (!dims.contains(axis)) result.push_back(x.size(axis));
  }
  return PlanCopyAs(x, result, out);
}

CopyPlan PlanMergeDim(const Tensor& x, Outputs out) {
  C2B_CHECK(x.dim() >= 2, "X needs at least 2 dimensions, not {}", x.dim());
  return PlanCopyAs(x, Shape{x.size(0) * x.size(1)}.Extend(x.shape().Sub(2, x.dim())), out);
}

CopyPlan PlanPrependDim(const Tensor& x, int64_t dim_size, Outputs out) {
  C2B_CHECK(dim_size > 0 && x.size(0) % dim_size == 0,
            "dim_size must be a positive divisor of the first extent {}, not {}", x.size(0),
            dim_size);
  return PlanCopyAs(x, Shape{dim_size, x.size(0) / dim_size}.Extend(x.shape().Sub(1, x.dim())),
                    out);
}

CopyPlan PlanResizeLike(const Tensor& x, const Tensor& model, Outputs out) {
  return PlanCopyAs(x, model.shape(), out);
}

Finished PlanShape(const Tensor& x, IntArrayRef axes, Outputs out) {
  Shape extents = axes.empty() ? x.shape() : Shape();
  for (const int64_t axis : axes) {
    C2B_CHECK(axis >= 0, "axes must not be negative, as {} is", axis);
    extents.push_back(x.size(axis));
  }
  WriteExtents<int64_t>(extents, 0, out);
  return {};
}

template <class T>
Finished Answer(T value, Outputs out) {
  *out.MakeOnHost<T>(0, Shape()) = value;
  return {};
}

Finished PlanSize(const Tensor& x, Outputs out) { return Answer(x.numel(), out); }

Finished PlanIsEmpty(const Tensor& x, Outputs out) { return Answer(x.numel() == 0, out); }

Finished PlanHasElements(const Tensor& x, ArrayRef<Tensor> others, Outputs out) {
  const auto has_elements = [](const Tensor& tensor) { return tensor.numel() > 0; };
  return Answer(has_elements(x) || std::ranges::any_of(others, has_elements), out);
}

template <auto kPlanner>
Options Reporting() {
  return Options().plan<kPlanner>().template catchAllKernel<DoNothing>().unmovedInputs({0});
}

const auto reshaping =
    Builtins()
        .op("Reshape(Tensor X, Tensor? new_shape, int[]? shape=None) -> (Tensor Y, Tensor? "
            "old_shape)",
            Copying<PlanReshape>().unmovedInputs({1}))
        .op("Flatten(Tensor X, int axis=1) -> Tensor Y", Copying<PlanFlatten>())
        .op("FlattenToVec(Tensor X) -> Tensor Y", Copying<PlanFlattenToVec>())
        .op("ExpandDims(Tensor X, int[] dims) -> Tensor Y", Copying<PlanExpandDims>())
        .op("Squeeze(Tensor X, int[] dims) -> Tensor Y", Copying<PlanSqueeze>())
        .op("MergeDim(Tensor X) -> Tensor Y", Copying<PlanMergeDim>())
        .op("PrependDim(Tensor X, int dim_size) -> Tensor Y", Copying<PlanPrependDim>())
        .op("ResizeLike(Tensor X, Tensor model) -> Tensor Y",
            Copying<PlanResizeLike>().unmovedInputs({1}))
        .op("Shape(Tensor X, int[] axes=[]) -> Tensor shape", Reporting<PlanShape>())
        .op("Size(Tensor X) -> Tensor size", Reporting<PlanSize>())
        .op("IsEmpty(Tensor X) -> Tensor is_empty", Reporting<PlanIsEmpty>())
        .op("HasElements(Tensor X, Tensor[] others) -> Tensor has_elements",
            Reporting<PlanHasElements>());

}  // namespace

CopyPlan PlanReshape(const Tensor& x, const Tensor* new_shape, std::optional<IntArrayRef> shape,
                     Outputs out) {
  C2B_CHECK(shape.has_value() == (new_shape == nullptr),
            "the shape must be given once, as an argument or as the second input");
  const Shape result = ResolveExtents(x, shape ? Shape(*shape) : ReadExtents(*new_shape));
  if (new_shape != nullptr && new_shape->IsType<int32_t>()) {
    WriteExtents<int32_t>(x.shape(), 1, out);
  } else {
    WriteExtents<int64_t>(x.shape(), 1, out);
  }
  return PlanCopyAs(x, result, out);
}

CopyPlan PlanFlatten(const Tensor& x, int64_t axis, Outputs out) {
  C2B_CHECK(axis >= 0 && axis <= x.dim(), "axis must be 0 to {}, not {}", x.dim(), axis);
  const int at = static_cast<int>(axis);
  return PlanCopyAs(x, {x.size_to_dim(at), x.size_from_dim(at)}, out);
}

}  // namespace c2bridge
