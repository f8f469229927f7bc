#pragma once

#include "c2bridge/compat/types.h"
