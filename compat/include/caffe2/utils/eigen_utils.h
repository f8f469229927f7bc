#pragma once

#include "c2bridge/compat/eigen_maps.h"
