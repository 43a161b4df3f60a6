#include "ops/op_state.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "ops/dtypes.hpp"
#include "ops/limits.hpp"
#include "runtime/device_state.hpp"
#include "support/format.hpp"

namespace cukiln::operators {

OpState::OpState(const OpDefinition& definition, Broadcasts broadcasts)
    : schema(definition, broadcasts),
      backward(definition.backward),
      source_(std::in_place, definition, schema) {
  check_backward();
}

OpState::OpState(const OpDefinition& definition, Broadcasts broadcasts, std::vector<Code> stored)
    : schema(definition, broadcasts), backward(definition.backward), stored_(std::move(stored)) {
  check_backward();
  if (!std::ranges::equal(stored_, schema.dtypes, {}, &Code::variable)) {
    fail<ArgumentError>("{}: it needs a kernel for each of its dtypes, in order.", schema.name);
  }
  for (const Code& code : stored_) require_fit(schema, code);
}

void OpState::check_backward() const {
  if (backward) require_fit(schema, backward->state()->schema);
  int length = 0;
  for (const auto* next = &backward; *next; next = &(*next)->backward()) ++length;
  if (length > most::backward_chain) {
    fail<ArgumentError>("{}: it has a chain of {} backward operators, and may have {}.",
                        schema.name, length, most::backward_chain);
  }
}

void OpState::require_among_dtypes(DType variable) const {
  if (std::ranges::count(schema.dtypes, variable) != 0) return;
  fail<ArgumentError>("{} is for {}, and not for {}.", schema.name, list_dtypes(schema.dtypes),
                      variable.name());
}

Code OpState::portable(DType variable) const {
  require_among_dtypes(variable);
  return source_ ? source_->compile_portably(variable)
                 : *std::ranges::find(stored_, variable, &Code::variable);
}

const LoadedCode& OpState::on(Device device, DType variable) const {
  const detail::DeviceState& state = device.state();
  return loaded_.get({detail::key_of(variable), static_cast<std::uint32_t>(state.place)}, [&] {
    require_among_dtypes(variable);
    // From source a GPU needs no compiler of the driver's, and the CPU device reports by line.
    return LoadedCode(
        schema, source_ ? source_->compile(variable, state.target) : portable(variable), device);
  });
}

}  // namespace cukiln::operators
