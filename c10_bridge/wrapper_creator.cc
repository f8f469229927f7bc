#include "c2bridge/c10_bridge/wrapper_creator.h"

#include "c2bridge/c10_bridge/decomposed_operator.h"

namespace c2bridge {

std::optional<c10::OperatorHandle> LateOperatorHandle::Find() const {
  return get_ ? get_() : c10::Dispatcher::singleton().findSchema(c10::parseName(name_));
}

c10::OperatorHandle LateOperatorHandle::Get() const {
  const std::optional<c10::OperatorHandle> op = Find();
  C2B_CHECK(op, "the c10 operator {} is not registered", name_);
  return *op;
}

WrapperCreator::Node WrapperCreator::operator()(const caffe2::SharedOperatorDef& def,
                                                caffe2::Workspace* workspace) const {
  const c10::OperatorHandle handle = op.Get();
  if (Node decomposed = DecomposeIfKernelless(handle, def, workspace)) return decomposed;
  return wrap(handle, def, workspace);
}

}  // namespace c2bridge
