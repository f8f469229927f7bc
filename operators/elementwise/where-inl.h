// Choosing between two tensors, for each element or each row.
#pragma once

#include <algorithm>
#include <type_traits>

#include "c2bridge/operators/common/element_bits.h"
#include "c2bridge/operators/elementwise/rows.h"

namespace c2bridge {

struct WherePlan {
  ScalarType type;
  int64_t rows, width;  // Each row has one condition.
  const void* condition;
  const void *if_true, *if_false;
  void* y;
};

inline WherePlan PlanWhere(const Tensor& condition, const Tensor& if_true, const Tensor& if_false,
                           bool by_rows, Outputs out) {
  C2B_CHECK(if_true.scalar_type() == if_false.scalar_type() && if_true.shape() == if_false.shape(),
            "the choices must have one type and shape, not {} and {}", if_true, if_false);
  const Shape wanted = by_rows ? Shape{if_true.size(0)} : if_true.shape();
  C2B_CHECK(condition.shape() == wanted, "the condition must have the shape {}, not {}", wanted,
            condition.shape());
  return {.type = if_true.scalar_type(),
          .rows = condition.numel(),
          .width = by_rows ? if_true.shape().Sub(1, if_true.dim()).numel() : 1,
          .condition = condition.read<bool>(),
          .if_true = if_true.read_raw(),
          .if_false = if_false.read_raw(),
          .y = out.Make(0, if_true.scalar_type(), if_true.shape())};
}

inline WherePlan PlanConditional(const Tensor& condition, const Tensor& if_true,
                                 const Tensor& if_false, Outputs out) {
  return PlanWhere(condition, if_true, if_false, true, out);
}

template <class T, bool kByRows>
struct WhereElement {
  WherePlan p;

  // With masks, since a branch on the condition would be mispredicted.
  C2B_HOST_DEVICE void operator()(int64_t i) const {
    const T mask = T{0} - static_cast<const uint8_t*>(p.condition)[kByRows ? i / p.width : i];
    static_cast<T*>(p.y)[i] = (static_cast<const T*>(p.if_true)[i] & mask) |
                              (static_cast<const T*>(p.if_false)[i] & ~mask);
  }
};

template <class T>
void CopyChosenRows(const WherePlan& p) {
  ForEachRowPart(p.rows, p.width, [&](int64_t row, int64_t column, int64_t length) {
    const void* chosen = static_cast<const bool*>(p.condition)[row] ? p.if_true : p.if_false;
    const int64_t start = (row * p.width) + column;
    if (chosen != p.y)
      std::copy_n(static_cast<const T*>(chosen) + start, length, static_cast<T*>(p.y) + start);
  });
}

template <class Backend>
void RunWhere(const WherePlan& p, typename Backend::Context& context) {
  // Only the host can have made such an output.
  if (p.type == c10::kString) return CopyChosenRows<std::string>(p);
  VisitElementBits(p.type, [&]<class T> {
    if (p.width == 1) return Backend::ForEach(p.rows, WhereElement<T, false>{p}, context);
    if constexpr (Backend::kDevice == kCPU) {
      CopyChosenRows<T>(p);
    } else {
      Backend::ForEach(p.rows * p.width, WhereElement<T, true>{p}, context);
    }
  });
}

template <class Backend>
Builtins RegisterWhere() {
  return Builtins()
      .op("Where(Tensor condition, Tensor X, Tensor Y, bool broadcast_on_rows=False) -> Tensor Z",
          Options()
              .plan<PlanWhere>()
              .kernel<RunWhere<Backend>>(Backend::kDevice)
              .inplace(1, 0)
              .inplace(2, 0)
              .placement(c10::Placement::kShapeArithmeticOnHost))
      .op("Conditional(Tensor condition, Tensor X, Tensor Y) -> Tensor Z",
          Options().plan<PlanConditional>().kernel<RunWhere<Backend>>(Backend::kDevice));
}

}  // namespace c2bridge
