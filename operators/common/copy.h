// The plan and kernel of every operator that only copies a whole tensor, on any device.
#pragma once

#include "c2bridge/operators/builtin.h"

namespace c2bridge {

struct CopyPlan {
  ScalarType type;
  int64_t count;
  const void* source;
  Device source_device;
  void* target;
  Device target_device;
};

// Makes output 0 on `device`, with the values of `x` in `shape`. In place, nothing is copied.
inline CopyPlan PlanCopyTo(Device device, const Tensor& x, const Shape& shape, Outputs out) {
  C2B_CHECK(shape.numel() == x.numel(), "the shape {} has {}, but the tensor has {}", shape,
            Counted(shape.numel(), "element"), x.numel());
  return {.type = x.scalar_type(),
          .count = x.numel(),
          .source = x.read_raw(),
          .source_device = x.device(),
          .target = out.MakeOn(device, 0, x.scalar_type(), shape),
          .target_device = device};
}

inline CopyPlan PlanCopyAs(const Tensor& x, const Shape& shape, Outputs out) {
  return PlanCopyTo(out.device(), x, shape, out);
}

inline void RunCopy(const CopyPlan& p, BaseContext& /*context*/) {
  CopyElements(p.type, p.count, p.source, p.source_device, p.target, p.target_device);
}

// The options of an operator whose plan makes a CopyPlan of its first input.
template <auto kPlanner>
Options Copying() {
  return Options().plan<kPlanner>().template catchAllKernel<RunCopy>().inplace(0, 0).placement(
      c10::Placement::kShapeArithmeticOnHost);
}

}  // namespace c2bridge
