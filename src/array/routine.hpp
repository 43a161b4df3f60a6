#pragma once

// The generator. A Routine says what is done to one element, and is run over arrays of any layout
// by one of three skeletons. A kernel is compiled for each layout that needs different code.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cukiln/compile_options.hpp"
#include "cukiln/operations.hpp"
#include "support/memo.hpp"

namespace cukiln::detail {

class LoadedKernel;
class ModuleState;

enum class Role : std::uint8_t {
  input,    ///< An array's element, or one value for all.
  output,   ///< An array's element, which is only written.
  update,   ///< An array's element, which may be read and written.
  pointer,  ///< The start of an array, or any address.
  counter,  ///< A `long long` that takes a step along each axis.
};

struct Parameter {
  Role role;
  std::string type = {};  ///< Of the element, or of the pointer.
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;

  /// For a number, under the name that types.cuh gives it.
  static Parameter of(Role role, DType dtype);
  /// For an element that is only moved.
  static Parameter of_bytes(Role role, std::uint32_t size, std::uint32_t alignment);

  bool is_written() const { return role == Role::output || role == Role::update; }
};

/// What one call passes for a Parameter.
struct Term {
  const Array* array = nullptr;
  const void* value = nullptr;   ///< The parameter's bytes, if there is no array.
  const Shape* steps = nullptr;  ///< A counter's. With none, it counts the elements in C order.
};

using Terms = SmallVector<Term, 6>;

/// How a reduction or a scan combines values.
struct Fold {
  std::string type;
  std::uint32_t size = 0;
  std::string combine;  ///< An expression in `a` and `b`.
  std::string neutral;
};

/// The kernels of one generated source, in its order.
struct Generated {
  std::shared_ptr<ModuleState> module;
  std::vector<const LoadedKernel*> kernels;
};

struct Routine {
  std::string name;
  std::string preamble = {};
  CompileOptions options = {};
  std::vector<Parameter> parameters = {};
  std::string declaration = {};  ///< The parameters, as the body knows them.
  std::string body = {};         ///< For a reduction, it returns a value to combine.
  Fold fold = {};
  Parameter result = {};  ///< A reduction's elements.
  bool has_user_code = false;

  std::unique_ptr<Memo<Generated>> generated = std::make_unique<Memo<Generated>>();

  /// Appends a parameter and declares it.
  void add(const Parameter& parameter, std::string_view as);
};

/// The start of a preamble for arithmetic on these dtypes.
std::string arithmetic_preamble(std::span<const DType> dtypes);

/// A routine of the library's own, which is made once and never destroyed.
template <class Make>
const Routine& built_in(const Key& key, Make make) {
  static const auto& routines = *new Memo<Routine>;  // One for each place that calls this.
  return routines.get(key, make);
}

/// The one device that the arrays are on, or the current one if there are none.
DeviceState& device_of(std::string_view name, std::span<const Term> terms);

// The skeletons. Arrays must already be known to broadcast to `shape`. An input that overlaps the
// output is read as it was before the call.

void run_elementwise(const Routine& routine, const Terms& terms, const Shape& shape);

/// `dtype` is that of `routine.result`.
Array run_reduction(const Routine& routine, const Terms& terms, const Shape& shape,
                    const Along& along, DType dtype);

enum class Totals : bool { inclusive, exclusive };

/// The routine has an input, an output and a fold. With no axis, `a` is flattened.
Array run_scan(const Routine& routine, Totals totals, const Array& a,
               std::optional<std::int64_t> axis, const std::optional<Array>& out, DType dtype);

}  // namespace cukiln::detail
