// What models, engines and pickles hold, and the rules and formats that users write.

#include <algorithm>
#include <charconv>

#include "compat/argument_format.hpp"
#include "ops/form.hpp"
#include "ops/op_state.hpp"
#include "ops/shapes.hpp"
#include "runtime/module_form.hpp"
#include "support/sha256.hpp"
#include "targets.hpp"
#include "tensorrt/layer.hpp"

namespace cukiln::fuzz {
namespace {

using namespace operators;

/// No mutation would find the digest.
std::string with_digest(std::string_view form) {
  return std::string(form).append(digest_field).append(sha256(form));
}

/// "2,3,4".
Shape shape_from(std::string_view text) {
  Shape shape;
  for (const std::string_view digits : split(text, ',')) {
    std::int64_t extent = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), extent);
    if (extent >= 0) shape.push_back(extent);
  }
  return shape;
}

/// Works out every rule for inputs of these shapes, as symbols and as numbers.
void apply_rules(const Schema& schema, std::string_view attributes, std::string_view shapes) {
  std::vector<TensorType> inputs;
  std::vector<int> ranks;
  std::vector<tensorrt::KnownExtents> known;
  const std::vector<std::string_view> texts = split(shapes, ' ');
  for (const Schema::Port& port : schema.inputs) {
    const Shape shape = shape_from(texts[inputs.size() % texts.size()]);
    inputs.push_back({port.rule.dtype.value_or(schema.dtypes.at(0)), shape});
    ranks.push_back(static_cast<int>(shape.size()));
    known.emplace_back(shape.begin(), shape.end());
  }
  const Values values =
      complete(schema.name, schema.attributes, parse_attributes(schema.name, attributes));
  attempt([&] {
    ShapeProgram program = trace_shapes(schema, ranks);
    for (ShapeProgram::Step& step : program.steps) {
      if (step.operation == ShapeProgram::Operation::attribute)
        step = {ShapeProgram::Operation::constant, as_integer(values.at(step.a))};
    }
    tensorrt::translate(program, known);
  });
  const Measures measures = measure(schema, inputs, values);
  for (const TensorType& output : measures.outputs) {
    for (const std::int64_t extent : output.shape) require(extent >= 0);
  }
  for (const auto* all : {&schema.threads, &schema.grid, &schema.block}) {
    for (const Rule& rule : *all) evaluate(schema, rule, measures);
  }
}

}  // namespace

/// The pieces are a form up to its digest, attributes, and the inputs' shapes.
void operator_form(std::string_view bytes) {
  attempt([&] { Op::deserialize(bytes); });
  std::vector<std::string> pieces = pieces_of(bytes);
  pieces.resize(3);
  const Op op = Op::deserialize(with_digest(pieces[0]));
  write_signature(op);
  attempt([&] { require(write_rules(Op::deserialize(op.serialize())) == write_rules(op)); });
  apply_rules(op.state()->schema, pieces[1], pieces[2]);
}

/// The pieces are rules for two inputs, a scalar, an output and the threads, and then a call.
void rules(std::string_view bytes) {
  std::vector<std::string> pieces = pieces_of(bytes);
  pieces.resize(7);
  using enum Attribute::Type;
  const Schema schema(
      {.name = "op",
       .source = "",
       .inputs = {{"x", pieces[0]}, {"w", pieces[1]}},
       .outputs = {{"y", pieces[3]}},
       .attributes = {{"k", integer, std::int64_t{2}}, {"b", boolean, true}, {"f", real, 1.0}},
       .scalars = {{"s", pieces[2]}},
       .threads = {pieces[4]}},
      Broadcasts::no);
  apply_rules(schema, pieces[5], pieces[6]);
}

/// The pieces come in pairs: a name, and a byte for the type followed by the data.
void tensorrt_fields(std::string_view bytes) {
  std::vector<std::string> pieces = pieces_of(bytes);
  std::vector<tensorrt::Field> fields;
  for (std::size_t i = 0; i + 1 < pieces.size() && !pieces[i + 1].empty(); i += 2) {
    std::string& data = pieces[i + 1];
    const auto type = static_cast<tensorrt::FieldType>(data[0]);
    data = pieces[i] == "definition" ? with_digest(data.substr(1)) : data.substr(1);
    const std::size_t bits = std::max<std::size_t>(tensorrt::byte_count(type, 8), 1);
    fields.push_back(
        {pieces[i].c_str(), data.data(), type, static_cast<std::int32_t>(data.size() * 8 / bits)});
  }
  for (const tensorrt::Creator& creator : tensorrt::creators()) {
    attempt([&] {
      const tensorrt::Layer layer(creator, fields);
      const std::vector<tensorrt::KnownExtents> inputs(layer.input_count(), {std::nullopt, 4});
      layer.output_shapes(inputs);
    });
  }
}

void argument_format(std::string_view bytes) {
  const compat::ArgumentFormat format = compat::parse_format(bytes);
  require(format.fields.size() == format.offsets.size() && std::ranges::is_sorted(format.offsets));
}

void pickles(std::string_view bytes) {
  const Module module = detail::module_from(detail::Form{"m", "image", ".version 8.0\n"});
  const detail::Form form = pieces_of(bytes);
  attempt([&] { detail::form_of(detail::module_from(form)); });
  detail::kernel_from(form, module).signature();
}

}  // namespace cukiln::fuzz
