#include "c2bridge/operators/builtin.h"

#include <utility>

#include "c2bridge/c10_bridge/c10_operator_wrapper.h"

namespace c2bridge {

void Builtins::Add(std::string_view schema, Options&& options) {
  registrar_.op(Format("c2bridge::{}", schema), std::move(options));
  const std::string type(schema.substr(0, schema.find('(')));
  caffe2::RegisterBuiltinCreator(kCPU, type,
                                 caffe2::createC10OperatorWrapper<CPUContext>("c2bridge::" + type));
}

}  // namespace c2bridge
