#include "c2bridge/compat/proto_utils.h"

#include <google/protobuf/text_format.h>

#include "c2bridge/core/logging.h"
#include "c2bridge/proto/file_io.h"
#include "c2bridge/proto/net_io.h"
#include "c2bridge/proto/text_format.h"

namespace caffe2::inline c2b {

bool ReadProtoFromFile(const std::string& path, Message* message) {
  try {
    if (auto* net = dynamic_cast<NetDef*>(message)) {
      *net = c2bridge::ReadNet(path);
      return true;
    }
    const std::string bytes = c2bridge::ReadFile(path, c2bridge::kMaxMessageBytes);
    C2B_CHECK(!c2bridge::TryParseText(bytes, *message) || message->ParseFromString(bytes),
              "{} is not a {}", c2bridge::Quoted(path), message->GetTypeName());
    return true;
  } catch (const std::exception& error) {
    c2bridge::Warn(error.what());
    return false;
  }
}

void WriteProtoToBinaryFile(const Message& message, const std::string& path) {
  std::string bytes;
  C2B_CHECK(message.SerializeToString(&bytes), "cannot serialize the {}", message.GetTypeName());
  c2bridge::WriteFile(path, bytes);
}

void WriteProtoToTextFile(const Message& message, const std::string& path) {
  std::string text;
  C2B_CHECK(google::protobuf::TextFormat::PrintToString(message, &text), "cannot print the {}",
            message.GetTypeName());
  c2bridge::WriteFile(path, text);
}

Argument* GetMutableArgument(const std::string& name, bool create_if_missing, OperatorDef* def) {
  for (Argument& argument : *def->mutable_arg()) {
    if (argument.name() == name) return &argument;
  }
  if (!create_if_missing) return nullptr;
  Argument* added = def->add_arg();
  added->set_name(name);
  return added;
}

const Argument& GetArgument(const OperatorDef& def, const std::string& name) {
  const Argument* argument = ArgumentHelper(def).Find(name);
  C2B_CHECK(argument != nullptr, "{} has no argument {}", def.type(), name);
  return *argument;
}

}  // namespace caffe2::inline c2b
