#pragma once

#include <memory>
#include <string>
#include <vector>

#include "c2bridge/core/device.h"
#include "c2bridge/core/proto_fwd.h"

namespace caffe2 {

class OperatorBase;
class Workspace;

// Runs a net's operators in order. NetDef.type is only a hint: kernels use the threads.
class NetBase {
 public:
  // Reports all unknown operators at once, and likewise all inputs that `workspace` lacks.
  NetBase(std::shared_ptr<const NetDef> def, Workspace* workspace);
  NetBase(const NetBase&) = delete;
  NetBase& operator=(const NetBase&) = delete;
  ~NetBase();

  // Returns once every device has finished. After a failure the blobs made so far are there.
  void RunOrThrow();
  // As RunOrThrow(), but logs and returns false where a legacy operator returns false.
  bool Run();

  const std::string& Name() const;
  const NetDef& debug_def() const { return *def_; }
  std::vector<OperatorBase*> GetOperators() const;

 private:
  // Past the last operator, the error is of the net as a whole.
  [[noreturn]] void RethrowAt(size_t position) const;

  std::shared_ptr<const NetDef> def_;
  std::vector<std::unique_ptr<OperatorBase>> operators_;
  std::vector<c10::Device> devices_to_await_;
};

inline namespace c2b {

std::unique_ptr<NetBase> CreateNet(const NetDef& def, Workspace* workspace);

// For a net or an operator that `def` will outlive: spares a copy of what may be all the weights.
template <class Def>
std::shared_ptr<const Def> Borrowed(const Def& def) {
  return {std::shared_ptr<void>(), &def};
}

}  // namespace c2b
}  // namespace caffe2
