// Plain copies, and copies between devices. Without a GPU, all of them are plain.
#include "c2bridge/operators/common/copy.h"

namespace c2bridge {
namespace {

CopyPlan PlanCopy(const Tensor& x, Outputs out) { return PlanCopyAs(x, x.shape(), out); }

CopyPlan PlanCopyToHost(const Tensor& x, Outputs out) {
  return PlanCopyTo(out.device().type() == c10::kMeta ? out.device() : kCPU, x, x.shape(), out);
}

// A node on the CPU has no queue to wait for, so only one on a GPU follows `like`.
CopyPlan PlanCopyLike(const Tensor& x, const Tensor& like, Outputs out) {
  const bool follows = !out.device().is_cpu() && out.device().type() != c10::kMeta;
  return PlanCopyTo(follows ? like.device() : out.device(), x, x.shape(), out);
}

template <auto kPlanner>
Options Transfer() {
  return Options().plan<kPlanner>().template catchAllKernel<RunCopy>().inplace(0, 0).unmovedInputs(
      {0});
}

const auto copies =
    Builtins()
        .op("Copy(Tensor X) -> Tensor Y", Transfer<PlanCopy>())
        .op("StopGradient(Tensor X) -> Tensor Y", Copying<PlanCopy>())
        .op("CopyCPUToGPU(Tensor X) -> Tensor Y", Transfer<PlanCopy>())
        .op("CopyFromCPUInput(Tensor X) -> Tensor Y", Transfer<PlanCopy>())
        .op("CopyOnDeviceLike(Tensor X, Tensor like) -> Tensor Y",
            Options().plan<PlanCopyLike>().catchAllKernel<RunCopy>().unmovedInputs({0, 1}))
        .op("CopyGPUToCPU(Tensor X) -> Tensor Y", Transfer<PlanCopyToHost>())
        .op("EnsureCPUOutput(Tensor X) -> Tensor Y", Transfer<PlanCopyToHost>());

}  // namespace
}  // namespace c2bridge
