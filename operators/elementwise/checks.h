#pragma once

#include "c2bridge/operators/common/copy.h"

namespace c2bridge {

struct FinitePlan {
  using Types = TypeList<float, double>;
  static constexpr const char* kFault = "element {} is not finite";

  CopyPlan copy;  // Without a target if there is no output.
};

}  // namespace c2bridge
