#pragma once

#include "c2bridge/compat/caffe2.h"
