// A c10 kernel that nets can call as `Softshrink`. It reuses its output from run to run.
#include <ATen/core/op_registration/op_registration.h>
#include <caffe2/core/export_c10_op_to_caffe2.h>

#include <algorithm>

namespace {

at::Tensor Softshrink(const at::Tensor& x, double threshold,
                      const c10::optional<c10::List<at::Tensor>>& preallocated) {
  at::Tensor y = preallocated ? preallocated->get(0) : at::Tensor();
  caffe2::ReinitializeTensor(&y, x.sizes(), x.options());
  const auto limit = static_cast<float>(threshold);
  std::transform(x.data_ptr<float>(), x.data_ptr<float>() + x.numel(), y.data_ptr<float>(),
                 [=](float value) { return value - std::clamp(value, -limit, limit); });
  return y;
}

const auto registry = c10::RegisterOperators().op(
    "example::softshrink(Tensor x, float threshold=0.5, "
    "Tensor[]? _caffe2_preallocated_outputs=None) -> Tensor",
    c10::RegisterOperators::options().kernel<decltype(Softshrink), &Softshrink>(
        c10::DispatchKey::CPU));

}  // namespace

REGISTER_C10_OPERATOR_FOR_CAFFE2_DISPATCH_CPU("example::softshrink", Softshrink)
