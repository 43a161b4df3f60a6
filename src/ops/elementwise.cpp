#include "ops/elementwise.hpp"

#include <algorithm>

#include "array/source.hpp"
#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "ops/op_state.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

#define CUKILN_EMBEDDED_FILE(name, text) {"cukiln/op/" name, text},
constexpr std::pair<const char*, const char*> device_headers[] = {
#include "operator_headers.inc"
};
#undef CUKILN_EMBEDDED_FILE

constexpr char function_pattern[] = R"(
template <class Stored, class T = cukiln::Computed<Stored>>
__device__ __forceinline__ T cukiln_{output}({parameters}) {{
  return {factor}(
#line 1 "{file}"
{expression}
  );
}}
)";

constexpr char kernel_pattern[] = R"(
#line 1 "{name}.cu"
template <class Stored>
__global__ void __launch_bounds__({threads}) {name}_elementwise(
    {parameters},
    cukiln::Walk<{count}> {walk}) {{
  cukiln::walk<{threads}>({walk}, cukiln::Pointers<const Stored, {count}>{{{{{inputs}}}}},
      cukiln::Pointers<Stored, {results}>{{{{{outputs}}}}},
      [&](const auto& cukiln_in, auto& cukiln_out) {{
{statements}      }});
}}
)";

struct Output {
  std::string name;
  std::string expression;
  std::string origin;       ///< What an error calls the expression.
  std::string factor = {};  ///< What goes before it.
};

std::string declare(const Attribute& attribute) {
  switch (attribute.type) {
    case Attribute::Type::boolean: return "bool " + attribute.name;
    case Attribute::Type::integer: return "long long " + attribute.name;
    default: return "cukiln::Real<Stored> " + attribute.name;
  }
}

std::string write_source(const ElementwiseDefinition& given, const std::string& name,
                         const std::vector<std::string>& inputs,
                         const std::vector<Output>& outputs) {
  std::vector<std::string> of_function, of_kernel, arguments, output_names;
  for (const std::string& input : inputs) {
    arguments.push_back(format("cukiln_in[{}]", arguments.size()));
    of_function.push_back("const T " + input);
    of_kernel.push_back("const Stored* " + input);
  }
  for (const Attribute& attribute : given.attributes) {
    arguments.push_back(attribute.name);
    of_function.push_back("const " + declare(attribute));
    of_kernel.push_back(declare(attribute));
  }

  using fmt::arg;
  std::string text = format("#include \"cukiln/op/elementwise.cuh\"\n#line 1 \"{} preamble\"\n{}\n",
                            given.name, given.preamble);
  std::string statements;
  for (const Output& output : outputs) {
    if (contains(output.expression, "//")) {
      fail<ArgumentError>("{}: the {} has //, which in C++ starts a comment. To divide, write /.",
                          given.name, output.origin);
    }
    text +=
        format(function_pattern, arg("output", output.name),
               arg("parameters", join(of_function, ", ")), arg("factor", output.factor),
               arg("file", given.name + " " + output.origin), arg("expression", output.expression));
    statements += format("        cukiln_out[{}] = cukiln_{}<Stored>({});\n", output_names.size(),
                         output.name, join(arguments, ", "));
    of_kernel.push_back("Stored* " + output.name);
    output_names.push_back(output.name);
  }
  return text + format(kernel_pattern, arg("name", name), arg("threads", elementwise_threads),
                       arg("parameters", join(of_kernel, ", ")), arg("count", inputs.size()),
                       arg("results", outputs.size()), arg("walk", walk_parameter),
                       arg("inputs", join(inputs, ", ")), arg("outputs", join(output_names, ", ")),
                       arg("statements", statements));
}

OpDefinition define(const ElementwiseDefinition& given, const std::string& name,
                    const std::vector<std::string>& inputs, const std::vector<Output>& outputs) {
  OpDefinition definition{.name = name,
                          .source = write_source(given, name, inputs, outputs),
                          .inputs = {},
                          .outputs = {},
                          .attributes = given.attributes,
                          .dtypes = given.dtypes,
                          .kernel = name + "_elementwise<T>",
                          .capability = given.capability,
                          .options = given.options};
  for (const std::string& input : inputs) definition.inputs.emplace_back(input, "T[...]");
  for (const Output& output : outputs) definition.outputs.emplace_back(output.name, "T[...]");
  definition.options.headers.merge(detail::array_headers());
  definition.options.headers.insert(std::begin(device_headers), std::end(device_headers));
  return definition;
}

/// It takes only the tensors that the derivatives name, since those are kept from the forward pass.
Op backward_of(const ElementwiseDefinition& given) {
  std::vector<std::string> candidates = given.inputs;
  candidates.emplace_back("result");
  std::vector<std::string> inputs{"grad_result"};
  std::vector<Output> outputs;
  for (const auto& [input, derivative] : given.derivatives) {
    if (std::ranges::count(given.inputs, input) == 0) {
      fail<ArgumentError>("{}: there is a derivative by {:.80?}, but the inputs are {}.",
                          given.name, input, join(given.inputs, ", "));
    }
    outputs.push_back({"grad_" + input, derivative, "derivative by " + input, "grad_result * T"});
    for (const compiler::Token& token : compiler::tokenize(derivative)) {
      if (std::erase(candidates, token.text) != 0) inputs.emplace_back(token.text);
    }
  }
  return Op(std::make_shared<OpState>(define(given, given.name + "_backward", inputs, outputs),
                                      Broadcasts::yes));
}

}  // namespace

OpDefinition expand(const ElementwiseDefinition& elementwise) {
  OpDefinition definition = define(elementwise, elementwise.name, elementwise.inputs,
                                   {{"result", elementwise.expression, "expression"}});
  const Schema names_are_checked_first(definition, Broadcasts::yes);
  if (!elementwise.derivatives.empty()) definition.backward = backward_of(elementwise);
  return definition;
}

std::string stored_type(DType dtype) {
  return dtype == dtype_of<bool>() ? "bool" : "cukiln::" + dtype.name();
}

}  // namespace cukiln::operators
