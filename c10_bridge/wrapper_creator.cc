#include "c2bridge/c10_bridge/wrapper_creator.h"

#include "c2bridge/c10_bridge/decomposed_operator.h"

namespace c2bridge {

std::optional<c10::OperatorHandle> LateOperatorHandle::Find() const {
  return get_ ? get_() : c10::Dispatcher::singleton().findSchema(c10::parseName(name_));
}

WrapperCreator::Node WrapperCreator::operator()(const caffe2::SharedOperatorDef& def,
                                                caffe2::Workspace* workspace) const {
  const std::optional<c10::OperatorHandle> handle = op.Find();
  C2B_CHECK(handle, "the c10 operator {} is not registered", op.name());
  if (Node decomposed = DecomposeIfKernelless(*handle, def, workspace)) return decomposed;
  return wrap(*handle, def, workspace);
}

}  // namespace c2bridge
