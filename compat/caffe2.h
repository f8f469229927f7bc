// All of Caffe2's core API. Its headers included each other freely, and old code relies on that, so
// most paths under include/caffe2 lead here.
#pragma once

#include "c2bridge/compat/early_bridge.h"
#include "c2bridge/compat/enforce.h"
#include "c2bridge/compat/gradient.h"
#include "c2bridge/compat/init.h"
#include "c2bridge/compat/names.h"
#include "c2bridge/compat/op_schema.h"
#include "c2bridge/compat/operator_macros.h"
#include "c2bridge/compat/proto_utils.h"
#include "c2bridge/compat/tensor.h"
#include "c2bridge/compat/types.h"
#include "c2bridge/core/net.h"
#include "c2bridge/core/workspace.h"
