// The ATen operator, and the functions of it that other operators can stand in for.
#include <algorithm>
#include <array>

#include "c2bridge/c10_bridge/analysis.h"
#include "c2bridge/c10_bridge/binding.h"
#include "c2bridge/c10_bridge/c10_operator_wrapper.h"
#include "c2bridge/c10_bridge/operator_catalog.h"
#include "c2bridge/operators/aten/functions.h"
#include "c2bridge/proto/caffe2.pb.h"

namespace c2bridge {
namespace {

using caffe2::ArgumentHelper;
using caffe2::OperatorDef;
using Names = std::vector<std::string>;

// Writes the operators that stand in for a node.
class Recipe {
 public:
  explicit Recipe(const OperatorDef& def) : def_(&def), arguments_(def) {}

  Names inputs() const { return {def_->input().begin(), def_->input().end()}; }
  template <class T>
  T Get(std::string_view name, T default_value) const {
    return arguments_.GetSingleArgument(name, default_value);
  }
  // Older nets have one number where later ones have a list.
  std::vector<int64_t> GetList(std::string_view name) const {
    if (arguments_.HasSingleArgumentOfType<int64_t>(name)) return {Get<int64_t>(name, 0)};
    return arguments_.GetRepeatedArgument<int64_t>(name);
  }

  Recipe& Add(std::string_view type, const Names& inputs, int output_count = 1) {
    OperatorDef& part = parts_.emplace_back();
    part.set_type(std::string(type));
    for (const std::string& name : inputs) part.add_input(name);
    for (int i = 0; i < output_count; ++i)
      part.add_output(Format("{}:aten{}.{}", def_->output(0), parts_.size(), i));
    return *this;
  }
  // These are about the operator that was added last.
  template <class T>
  Recipe& With(const std::string& name, const T& value) {
    caffe2::Argument& argument = *parts_.back().add_arg();
    argument.set_name(name);
    if constexpr (std::is_floating_point_v<T>) {
      argument.set_f(value);
    } else if constexpr (std::is_integral_v<T>) {
      argument.set_i(value);
    } else {
      argument.mutable_ints()->Add(value.begin(), value.end());
    }
    return *this;
  }
  std::string result() const { return parts_.back().output(0); }

  // The last result is the node's.
  std::vector<OperatorDef> Finish() && {
    parts_.back().set_output(0, def_->output(0));
    return std::move(parts_);
  }

 private:
  const OperatorDef* def_;
  ArgumentHelper arguments_;
  std::vector<OperatorDef> parts_;
};

void AddScaled(Recipe& r, std::string_view type) {
  Names operands = r.inputs();
  if (const float alpha = r.Get("alpha", 1.0F); alpha != 1)
    operands[1] = r.Add("Scale", {operands[1]}).With("scale", alpha).result();
  r.Add(type, operands);
}

void Power(Recipe& r, std::string_view type) {
  r.Add(type, r.inputs());
  if (r.inputs().size() == 1) r.With("exponent", r.Get("exponent", 1.0F));
}

void Reduce(Recipe& r, std::string_view type) {
  r.Add(type, r.inputs()).With("axes", r.GetList("dim")).With("keepdims", r.Get("keepdim", false));
}

void IndexSelect(Recipe& r, std::string_view type) {
  r.Add(type, r.inputs()).With("axis", r.Get<int64_t>("dim", 0));
}

void LayerNorm(Recipe& r, std::string_view type) {
  r.Add(type, r.inputs(), 3)
      .With("axis", -std::ssize(r.GetList("normalized_shape")))
      .With("epsilon", r.Get("eps", 1e-5F))
      .With("elementwise_affine", r.inputs().size() > 1);
}

void GroupNorm(Recipe& r, std::string_view type) {
  r.Add(type, r.inputs())
      .With("group", r.Get<int64_t>("num_groups", 1))
      .With("epsilon", r.Get("eps", 1e-5F))
      .With("is_test", true);
}

void CosineSimilarity(Recipe& r, std::string_view type) {
  const Names x = r.inputs();
  const auto dot = [&](const std::string& a, const std::string& b) {
    const std::string products = r.Add("Mul", {a, b}).result();
    return r.Add("ReduceSum", {products})
        .With("axes", std::array{r.Get<int64_t>("dim", 1)})
        .With("keepdims", false)
        .result();
  };
  const float epsilon = r.Get("eps", 1e-8F);
  const std::string overlap = dot(x[0], x[1]);
  r.Add("Mul", {dot(x[0], x[0]), dot(x[1], x[1])});
  r.Add("Clip", {r.result()}).With("min", epsilon * epsilon);
  r.Add("Sqrt", {r.result()});
  r.Add(type, {overlap, r.result()});
}

void Rename(Recipe& r, std::string_view type) { r.Add(type, r.inputs()); }

struct StandIn {
  std::string_view function, type;
  std::string_view parameters = "Tensor self";
  void (*write)(Recipe&, std::string_view type) = Rename;
};

constexpr std::string_view kTwo = "Tensor self, Tensor other";
constexpr std::string_view kScaled = "Tensor self, Tensor other, float alpha=1.0";
constexpr std::string_view kReduced = "Tensor self, Any dim=None, bool keepdim=False";

// clang-format off
constexpr auto kStandIns = std::to_array<StandIn>({
    {"abs", "Abs"}, {"acos", "Acos"}, {"asin", "Asin"}, {"atan", "Atan"}, {"ceil", "Ceil"},
    {"clone", "Copy"}, {"contiguous", "Copy"}, {"cos", "Cos"}, {"cosh", "Cosh"}, {"erf", "Erf"},
    {"exp", "Exp"}, {"floor", "Floor"}, {"gelu", "Gelu"}, {"log", "Log"}, {"log1p", "Log1p"},
    {"mish", "Mish"}, {"neg", "Negative"}, {"reciprocal", "Reciprocal"}, {"relu", "Relu"},
    {"rsqrt", "Rsqrt"}, {"selu", "Selu"}, {"sigmoid", "Sigmoid"}, {"sign", "Sign"},
    {"silu", "Swish"}, {"sin", "Sin"}, {"sinh", "Sinh"}, {"sqrt", "Sqrt"}, {"tan", "Tan"},
    {"tanh", "Tanh"},
    {"eq", "EQ", kTwo}, {"ne", "NE", kTwo}, {"lt", "LT", kTwo}, {"le", "LE", kTwo},
    {"gt", "GT", kTwo}, {"ge", "GE", kTwo},
    {"mul", "Mul", kTwo}, {"mm", "MatMul", kTwo}, {"bmm", "BatchMatMul", kTwo},
    {"add", "Add", kScaled, AddScaled}, {"sub", "Sub", kScaled, AddScaled},
    {"sum", "ReduceSum", kReduced, Reduce}, {"mean", "ReduceMean", kReduced, Reduce},
    {"pow", "Pow", "Tensor self, Tensor? exponents, float exponent=1.0", Power},
    {"index_select", "Gather", "Tensor self, Tensor index, int dim", IndexSelect},
    {"layer_norm", "LayerNorm", "Tensor input, Tensor? weight, Tensor? bias, "
     "int[] normalized_shape, float eps=1e-5, bool cudnn_enable=True", LayerNorm},
    {"group_norm", "GroupNorm", "Tensor input, Tensor weight, Tensor bias, int num_groups, "
     "float eps=1e-5, bool cudnn_enabled=True", GroupNorm},
    {"cosine_similarity", "Div", "Tensor x1, Tensor x2, int dim=1, float eps=1e-8",
     CosineSimilarity},
});
// clang-format on

// An argument that the schema lacks would change the result, so it is not ignored.
c10::OperatorHandle FunctionOf(const OperatorDef& def) {
  const auto name = ArgumentHelper(def).GetSingleArgument<std::string>("operator", "");
  C2B_CHECK(!name.empty(), "argument operator is required");
  const auto function = c10::Dispatcher::singleton().findSchema({InAten(name), ""});
  C2B_CHECK(function, "the ATen function {} is not supported", Quoted(name));
  for (const caffe2::Argument& argument : def.arg()) {
    const std::string& given = argument.name();
    const auto declares = [&](const c10::Argument& parameter) {
      return !parameter.is_input() && parameter.name() == given;
    };
    C2B_CHECK(given == "operator" || given == "overload_name" || given == "type" ||
                  std::ranges::any_of(function->schema().arguments(), declares),
              "the ATen function {} is not supported with the argument {}", name, Quoted(given));
  }
  return *function;
}

std::vector<Tensor> Infer(const OperatorDef& def, ArrayRef<Tensor> inputs) {
  const c10::OperatorHandle function = FunctionOf(def);
  const Binding check(function.schema(), def);
  OperatorDef direct = def;
  direct.set_type(ToString(function.operator_name()));
  auto outputs = InferOutputs(direct, inputs);
  if (!outputs) Fail<c10::UnknownValues>("the shapes depend on the values");
  return std::move(*outputs);
}

c10::RegisterOperators RegisterAten() {
  c10::RegisterOperators registrar;
  for (const StandIn& stand_in : kStandIns) {
    const auto decomposition = [&stand_in](const OperatorDef& def) {
      Recipe recipe(def);
      stand_in.write(recipe, stand_in.type);
      return std::move(recipe).Finish();
    };
    registrar.op(InAten(Format("{}({}) -> Tensor", stand_in.function, stand_in.parameters)),
                 Options().traits({.decomposition = decomposition}));
  }
  AddTraits("ATen", {.inference = Infer});
  caffe2::RegisterBuiltinCreator(
      kCPU, "ATen", [](const caffe2::SharedOperatorDef& def, caffe2::Workspace* workspace) {
        return caffe2::createC10OperatorWrapper<CPUContext>(FunctionOf(def))(def, workspace);
      });
  return registrar;
}

const auto aten = RegisterAten();

}  // namespace
}  // namespace c2bridge
