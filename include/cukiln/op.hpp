#pragma once

// Operators: a kernel, with the rules that an inference engine needs to run it on any shapes.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "cukiln/array.hpp"
#include "cukiln/compile_options.hpp"

namespace cukiln {

namespace operators {
class OpState;
}

struct OpDefinition;
struct ElementwiseDefinition;

/// A number that is given with each call, and is fixed in an exported model.
struct Attribute {
  using Value = std::variant<bool, std::int64_t, double>;
  enum class Type : std::uint8_t { boolean, integer, real };

  std::string name;
  Type type = Type::real;
  std::optional<Value> default_value = {};  ///< Without one, every call must give it.
};

using Attributes = std::map<std::string, Attribute::Value>;

/// Its rules are checked when it is made, and its code is compiled at the first use of each dtype.
/// Copies share that code, and any number of threads may call one at once.
class CUKILN_API Op {
 public:
  /// Throws ArgumentError for a rule that is malformed or names nothing.
  explicit Op(const OpDefinition& definition);
  static Op elementwise(const ElementwiseDefinition& definition);

  /// Runs on the current stream of the inputs' device, and gives new arrays.
  std::vector<Array> operator()(const std::vector<Array>& inputs,
                                const Attributes& attributes = {}) const;

  /// Text that holds the rules and PTX, for `dtype` or else for all of them, but no source.
  std::string serialize(std::optional<DType> dtype = {}, bool with_backward = true) const;

  /// Throws ArgumentError if the text is damaged, or from a later release. It holds code, so it
  /// needs the same trust as a program.
  static Op deserialize(std::string_view text);

  const std::string& name() const;
  const std::vector<std::string>& inputs() const;
  const std::vector<std::string>& outputs() const;
  const std::vector<Attribute>& attributes() const;
  const std::vector<DType>& dtypes() const;  ///< What `T` may be.
  const std::optional<Op>& backward() const;

  explicit Op(std::shared_ptr<const operators::OpState> state) : state_(std::move(state)) {}
  const std::shared_ptr<const operators::OpState>& state() const { return state_; }

 private:
  std::shared_ptr<const operators::OpState> state_;
};

/// Names, each with its rule, in order.
using NamedRules = std::vector<std::pair<std::string, std::string>>;

/// An operator around a kernel of your own. Each of the kernel's parameters is filled by its name:
/// an input, an output, an extent, an attribute or a scalar.
struct OpDefinition {
  std::string name;
  std::string source;  ///< CUDA C++. If the kernel is a template, its argument is `T`.
  NamedRules inputs;   ///< Such as {"x", "T[batch, 2 * channels, length]"}.
  NamedRules outputs;  ///< Such as {"y", "T[batch, channels, length]"}.
  std::vector<Attribute> attributes = {};
  std::vector<DType> dtypes = {dtype_of<float>()};
  NamedRules scalars = {};  ///< Further integers, such as {"n", "y.size"}.

  /// As for `Kernel::over`. With neither this nor `grid`, there is a thread for each element of the
  /// first output.
  std::vector<std::string> threads = {};
  std::vector<std::string> grid = {};
  std::vector<std::string> block = {};
  std::string shared_bytes = "0";
  std::vector<std::string> zeroed = {};  ///< Outputs that start as zeros, for a kernel that adds.

  /// Its inputs are named as this one's inputs or outputs, or `grad_` and an output. Its outputs
  /// are named `grad_` and an input.
  std::optional<Op> backward = {};

  std::string kernel = {};  ///< By default the only one in the source, or else the one of `name`.
  int capability = 75;      ///< The oldest GPU that the serialised PTX is for: 75 for 7.5.
  CompileOptions options = {};
};

/// An operator that is one C++ expression in an element of each input. Inputs are broadcast
/// together. In the expression `T` is the dtype, or `float` for the 16-bit ones.
struct ElementwiseDefinition {
  std::string name;
  std::string expression;
  std::vector<std::string> inputs = {"x"};
  std::vector<Attribute> attributes = {};

  /// For each input that has a gradient, the expression's derivative by it. It may use `result`.
  NamedRules derivatives = {};
  std::vector<DType> dtypes = {dtype_of<float>(), float16, bfloat16, dtype_of<double>()};
  std::string preamble = {};  ///< Includes and functions that the expressions use.
  int capability = 75;
  CompileOptions options = {};
};

/// Ready-made operators, for float32, float16, bfloat16 and float64.
namespace ops {

enum class Approximate : std::uint8_t { none, tanh };

/// The Gaussian error linear unit of `x`, or of `x + bias`.
CUKILN_API Array gelu(const Array& x, const std::optional<Array>& bias = {},
                      Approximate approximate = Approximate::none);

CUKILN_API Array add_scalar(const Array& x, double scalar);

}  // namespace ops

}  // namespace cukiln
