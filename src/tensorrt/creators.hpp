#pragma once

// The three creators: their fields, and what each makes of them.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/node.hpp"
#include "tensorrt/field.hpp"

namespace cukiln::tensorrt {

class Bias;
class FieldReader;

/// Each creator is in both, since `getCreator` looks in the empty one unless it is told otherwise.
inline constexpr std::array plugin_namespaces{"cukiln", ""};
inline constexpr const char* plugin_version = "1";

/// A field that owns its data.
struct StoredField {
  const char* name;
  FieldType type;
  std::int32_t length;
  std::string bytes;
};

/// What a plugin computes.
struct Recipe {
  operators::Node node;
  std::optional<DType> only_dtype = {};
  std::shared_ptr<Bias> bias = {};  ///< If set, it is the node's second input.
  std::vector<StoredField> fields = {};
};

struct Creator {
  const char* name;
  std::span<const Field> fields;  ///< They have no data.
  Recipe (*read)(const FieldReader& given);
};

CUKILN_API std::span<const Creator> creators();

/// Takes the creator's own fields, or those of a recipe of this or any earlier release.
Recipe read_recipe(const Creator& creator, std::span<const Field> given);

}  // namespace cukiln::tensorrt
