#include "tensorrt/creators.hpp"

#include <limits>

#include "cukiln/error.hpp"
#include "ops/built_in.hpp"
#include "support/format.hpp"
#include "tensorrt/bias.hpp"
#include "tensorrt/data_type.hpp"
#include "tensorrt/field_reader.hpp"

namespace cukiln::tensorrt {
namespace {

// Engines hold these fields, so a change of their meaning needs a new number. See docs/tensorrt.md.
constexpr const char* format_field = "cukiln_format";
constexpr std::int32_t current_format = 1;

template <class T>
StoredField store(const char* name, FieldType type, const T* data, std::size_t length = 1) {
  if (length > std::numeric_limits<std::int32_t>::max()) {
    fail<ArgumentError>("the field '{}' is too long", name);
  }
  return {name, type, static_cast<std::int32_t>(length),
          std::string(reinterpret_cast<const char*>(data), length * sizeof(T))};
}

StoredField store(const char* name, const std::string& text) {
  return store(name, FieldType::character, text.c_str(), text.size() + 1);
}

Recipe read_generic(const FieldReader& given) {
  const std::string definition = given.text("definition");
  if (definition.empty()) {
    throw ArgumentError("the field 'definition' is missing. It is the text of Op.serialize().");
  }
  Recipe recipe{operators::Node::from_text(definition, given.text("attributes"))};
  recipe.fields = {store("definition", definition),
                   store("attributes", recipe.node.attribute_text())};
  return recipe;
}

std::optional<DataType> read_type_id(const FieldReader& given) {
  const std::optional<double> usual = given.number("type_id");
  const std::optional<double> other = given.number("typeId");
  if (usual && other && usual != other) {
    fail<ArgumentError>("'type_id' and 'typeId' are one field, but are {} and {}", *usual, *other);
  }
  const std::optional<double> id = usual ? usual : other;
  if (!id) return std::nullopt;
  if (id != 0 && id != 1 && id != 7) {
    fail<ArgumentError>(
        "the field '{}' is 0 for float32, 1 for float16 or 7 for bfloat16, but is {}. The data's "
        "dtype must be the declared one.",
        usual ? "type_id" : "typeId", *id);
  }
  return static_cast<DataType>(*id);
}

Recipe read_gelu(const FieldReader& given) {
  const std::optional<DataType> type_id = read_type_id(given);
  const std::vector<double> bias = given.numbers("bias");
  Recipe recipe{{operators::gelu(!bias.empty(), ops::Approximate::tanh), {}}};
  if (type_id) {
    recipe.only_dtype = to_dtype(*type_id);
    recipe.fields.push_back(store("type_id", FieldType::int32, &*type_id));
  }
  if (!bias.empty()) {
    recipe.bias = std::make_shared<Bias>(bias);
    recipe.fields.push_back(
        store("bias", FieldType::float32, recipe.bias->values().data(), bias.size()));
  }
  return recipe;
}

Recipe read_add_scalar(const FieldReader& given) {
  const std::optional<double> scalar = given.number("scalar");
  if (!scalar) throw ArgumentError("the field 'scalar' is missing. It is the number to add.");
  return {.node = {operators::add_scalar(), {{"scalar", *scalar}}},
          .fields = {store("scalar", FieldType::float64, &*scalar)}};
}

constexpr Field declare(const char* name, FieldType type) { return {.name = name, .type = type}; }

constexpr std::array generic_fields{declare("definition", FieldType::character),
                                    declare("attributes", FieldType::character)};
// The ONNX parser passes only the attributes that are listed, so both spellings are.
constexpr std::array gelu_fields{declare("type_id", FieldType::int32),
                                 declare("typeId", FieldType::int32),
                                 declare("bias", FieldType::float32)};
constexpr std::array add_scalar_fields{declare("scalar", FieldType::float32)};

constexpr std::array<Creator, 3> all_creators{{
    {"CukilnOp", generic_fields, read_generic},
    {"CustomGeluPlugin", gelu_fields, read_gelu},
    {"AddScalar", add_scalar_fields, read_add_scalar},
}};

}  // namespace

std::span<const Creator> creators() { return all_creators; }

Recipe read_recipe(const Creator& creator, std::span<const Field> given) {
  const FieldReader reader(given);
  if (const double found = reader.number(format_field).value_or(current_format);
      found != current_format) {
    fail<ArgumentError>(
        "its fields are of format {}, and this release reads format {}. Upgrade cukiln, or build "
        "the engine again.",
        found, current_format);
  }
  reader.allow_only(creator.fields, format_field);
  Recipe recipe = creator.read(reader);
  recipe.fields.insert(recipe.fields.begin(),
                       store(format_field, FieldType::int32, &current_format));
  return recipe;
}

}  // namespace cukiln::tensorrt
