// Goes into each GPU's library, for users' files that call math:: on a GPU but are plain C++.
#include "c2bridge/compat/math_loops.h"

namespace c2bridge::compat {

#define C2B_INSTANTIATE(...) \
  template void Launch(int64_t, const Elementwise<__VA_ARGS__>&, GPUContext&);
#define C2B_INSTANTIATE_UNARY(Name, expression) C2B_INSTANTIATE(Name##Function, float, 1)
#define C2B_INSTANTIATE_BINARY(Name, expression) C2B_INSTANTIATE(Name##Function, float, 2)

C2B_INSTANTIATE(Constant<float>, float, 0)
C2B_INSTANTIATE(Constant<int>, int, 0)
C2B_INSTANTIATE(Linear<float, float>, float, 1)
C2B_INSTANTIATE(Linear<float, float>, float, 2)
C2B_FOR_EACH_UNARY_MATH(C2B_INSTANTIATE_UNARY)
C2B_FOR_EACH_BINARY_MATH(C2B_INSTANTIATE_BINARY)

}  // namespace c2bridge::compat
