#include "c2bridge/compat/early_bridge.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "c2bridge/core/library.h"

namespace c2bridge::compat {
namespace {

// Marks the arguments that are outputs.
std::vector<bool> FindOutputs(const c10::FunctionSchema& schema, int count) {
  std::vector<bool> is_output(schema.arguments().size());
  for (size_t i = is_output.size(); i-- > 0 && count > 0;) {
    is_output[i] = schema.arguments()[i].type().is("Tensor");
    count -= is_output[i] ? 1 : 0;
  }
  C2B_CHECK(count == 0, "{} has too few tensors for its outputs", schema);
  return is_output;
}

c10::FunctionSchema AdaptedSchema(const std::string& type, const c10::FunctionSchema& schema,
                                  const std::vector<bool>& is_output,
                                  const std::vector<c10::Argument>& parameters) {
  std::vector<c10::Argument> arguments;
  std::vector<c10::Argument> returns;
  auto parameter = parameters.begin();
  for (size_t i = 0; i < is_output.size(); ++i) {
    const c10::Argument& declared = schema.arguments()[i];
    if (is_output[i]) {
      returns.push_back(declared);
    } else if (declared.is_input() || parameter == parameters.end()) {
      arguments.push_back(declared);
    } else {
      C2B_CHECK(parameter->type() == declared.type(),
                "the parameter {} is a {}, unlike its place in {}", parameter->name(),
                parameter->type(), schema);
      arguments.push_back(*parameter++);
    }
  }
  C2B_CHECK(parameter == parameters.end(), "{} has too few arguments for its parameters", schema);
  return c10::FunctionSchema(schema.name(), "as_" + type, std::move(arguments), std::move(returns))
      .WithPreallocatedOutputs(true);
}

class OutputParameterKernel final : public c10::OperatorKernel {
 public:
  OutputParameterKernel(c10::OperatorHandle op, std::vector<bool> is_output)
      : op_(op), is_output_(std::move(is_output)) {}

  void operator()(c10::Stack* stack) {
    auto outputs =
        c10::pop(stack).toOptional<std::vector<Tensor>>().value_or(std::vector<Tensor>());
    outputs.resize(std::ranges::count(is_output_, true));
    auto output = outputs.begin();
    for (size_t i = 0; i < is_output_.size(); ++i) {
      if (!is_output_[i]) continue;
      if (!output->defined()) *output = Tensor(c10::kCPU);
      stack->emplace(stack->begin() + static_cast<std::ptrdiff_t>(i), *output++);
    }
    op_.callBoxed(stack);
    stack->assign(outputs.begin(), outputs.end());
  }

 private:
  c10::OperatorHandle op_;
  std::vector<bool> is_output_;
};

c10::OperatorHandle RegisterForever(const c10::FunctionSchema& schema,
                                    c10::RegisterOperators::Options options) {
  static std::mutex mutex;
  static auto& registrars = *new std::list<c10::RegisterOperators>;
  const std::scoped_lock lock(mutex);
  registrars.emplace_back().op(schema, std::move(options));
  return c10::Dispatcher::singleton().findSchemaOrThrow(schema.name(), schema.overload_name());
}

}  // namespace

LateOperatorHandle WithOutputParameters(const std::string& type, LateOperatorHandle op,
                                        int output_count, std::vector<c10::Argument> parameters) {
  return [=, op = std::move(op), parameters = std::move(parameters)] {
    const c10::OperatorHandle original = op.Get();
    const std::vector<bool> is_output = FindOutputs(original.schema(), output_count);
    const c10::FunctionSchema schema =
        AdaptedSchema(type, original.schema(), is_output, parameters);
    if (const auto adapted = c10::Dispatcher::singleton().findSchema(schema.operator_name()))
      return *adapted;
    return RegisterForever(schema, c10::RegisterOperators::options().kernel<OutputParameterKernel>(
                                       c10::kCPU, original, is_output));
  };
}

KernelRegistration::operator c10::RegisterOperators() && {
  c10::RegisterOperators registrar;
  GuardRegistration([&] {
    C2B_CHECK(options_for_ && key_, "C10_REGISTER_KERNEL({}) needs a kernel() and a dispatchKey()",
              name_);
    registrar.op(name_, options_for_(*key_));
  });
  return registrar;
}

c10::OperatorHandle DefineSchema(const c10::FunctionSchema& schema) {
  return RegisterForever(schema, {});
}

}  // namespace c2bridge::compat
