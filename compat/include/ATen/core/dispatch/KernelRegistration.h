#pragma once

#include "c2bridge/compat/early_bridge.h"
