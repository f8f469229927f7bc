#pragma once

#include "c2bridge/compat/init.h"
