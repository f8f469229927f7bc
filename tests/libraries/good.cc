#include "c2bridge/c10_bridge/dispatch/register_operators.h"

static const c10::RegisterOperators registrar("library::answer", [] { return int64_t{42}; });
