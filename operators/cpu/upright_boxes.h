#pragma once

#include <cstdint>

#include "c2bridge/operators/detection/box_transform.h"

namespace c2bridge::cpu {

// BoxTransformPlan::Transform() for every class of regions [begin, end), which are upright. On the
// calling thread.
void TransformUprightBoxes(const BoxTransformPlan& plan, int64_t begin, int64_t end);

}  // namespace c2bridge::cpu
