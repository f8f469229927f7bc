#pragma once

#include "c2bridge/compat/caffe2.h"
#include "c2bridge/compat/math.h"
#ifdef C2BRIDGE_CAFFE2_2018
#include "c2bridge/compat/eigen_maps.h"
#endif
