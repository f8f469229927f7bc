#pragma once

#include "c2bridge/compat/enforce.h"
#include "c2bridge/compat/names.h"
