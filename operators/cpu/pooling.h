#pragma once

#include "c2bridge/operators/nn/pool.h"

namespace c2bridge::cpu {

// On all threads.
void Pool(const PoolPlan& plan);

}  // namespace c2bridge::cpu
