#include "c2bridge/c10_bridge/dispatch/register_operators.h"

static const c10::RegisterOperators registrar("library::faulty() -> Tensor", [] { return true; });
