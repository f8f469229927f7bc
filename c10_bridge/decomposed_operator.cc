#include "c2bridge/c10_bridge/decomposed_operator.h"

#include <algorithm>
#include <unordered_map>

#include "c2bridge/c10_bridge/binding.h"
#include "c2bridge/core/operator_error.h"
#include "c2bridge/core/placement.h"
#include "c2bridge/core/scope_exit.h"
#include "c2bridge/core/workspace.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::OperatorDef;

std::unordered_map<std::string, std::string> OperandNames(const OperatorDef& def) {
  std::unordered_map<std::string, std::string> names;
  for (const std::string& name : def.input()) names.emplace(name, name);
  for (const std::string& name : def.output()) names.emplace(name, name);
  return names;
}

class DecomposedOperator final : public caffe2::OperatorBase {
 public:
  DecomposedOperator(const c10::OperatorHandle& op, const caffe2::SharedOperatorDef& def,
                     caffe2::Workspace* workspace)
      : OperatorBase(def, workspace),
        device_(ResolveDevice(def->device_option())),
        scope_(workspace, OperandNames(def)) {
    const Binding check(op.schema(), def);
    WithDecomposition(op.traits(), def, [&](const std::vector<OperatorDef>& parts) {
      for (const OperatorDef& part : parts) parts_.push_back(CreateOperator(part, &scope_));
    });
  }

  bool Run(int /*stream_id*/) override { return RunAndWait(); }
  bool RunAsync(int /*stream_id*/) override {
    const std::scoped_lock lock(mutex_);
    return std::ranges::all_of(parts_, [](const auto& part) {
      try {
        return part->RunAsync();
      } catch (const std::exception&) {
        RethrowAt("in its part " + part->type(), part->OperandsText());
      }
    });
  }
  Device device() const override { return device_; }
  bool RunsIn(const void* context) const override {
    return std::ranges::any_of(parts_, [&](const auto& part) { return part->RunsIn(context); });
  }

 private:
  Device device_;
  caffe2::Workspace scope_;  // Keeps the intermediate blobs private.
  std::vector<std::unique_ptr<OperatorBase>> parts_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<caffe2::OperatorBase> DecomposeIfKernelless(const c10::OperatorHandle& op,
                                                            const caffe2::SharedOperatorDef& def,
                                                            caffe2::Workspace* workspace) {
  if (!op.traits().decomposition) return nullptr;
  const DeviceType device = ResolveDevice(def->device_option()).type();
  if (op.table().HasKernelOn(device)) return nullptr;
  return std::make_unique<DecomposedOperator>(op, def, workspace);
}

void WithDecomposition(const c10::OperatorTraits& traits, const OperatorDef& def,
                       FunctionRef<void(const std::vector<OperatorDef>&)> use) {
  constexpr int kMaxDepth = 16;
  thread_local int depth = 0;
  C2B_CHECK(depth < kMaxDepth, "the decomposition of {} never ends", def.type());

  std::vector<OperatorDef> parts = traits.decomposition(def);
  for (OperatorDef& part : parts) part.mutable_device_option()->MergeFrom(def.device_option());
  for (const std::string& output : def.output()) {
    const auto writes = [&](const OperatorDef& part) {
      return std::ranges::count(part.output(), output) != 0;
    };
    C2B_CHECK(std::ranges::any_of(parts, writes), "the decomposition of {} does not write {}",
              def.type(), Quoted(output));
  }
  ++depth;
  const AtScopeExit leave([] { --depth; });
  use(parts);
}

}  // namespace c2bridge
