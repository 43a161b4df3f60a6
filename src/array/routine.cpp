#include "array/routine.hpp"

#include <algorithm>

#include "array/promotion.hpp"
#include "cukiln/error.hpp"
#include "runtime/buffer.hpp"
#include "support/format.hpp"

namespace cukiln::detail {

Parameter Parameter::of(Role role, DType dtype) {
  return {role, dtype.name(), dtype.size, natural_alignment(dtype)};
}

Parameter Parameter::of_bytes(Role role, std::uint32_t size, std::uint32_t alignment) {
  return {role, format("cukiln::Bytes<{}, {}>", size, alignment), size, alignment};
}

void Routine::add(const Parameter& parameter, std::string_view as) {
  parameters.push_back(parameter);
  declaration += format("{}{}{} {}", declaration.empty() ? "" : ", ",
                        parameter.role == Role::counter ? "long long" : parameter.type,
                        parameter.is_written() ? "&" : "", as);
}

std::string arithmetic_preamble(std::span<const DType> dtypes) {
  return format("#include \"cukiln/array/{}.cuh\"\nusing namespace cukiln;\n",
                std::ranges::any_of(dtypes, is_complex) ? "complex" : "math");
}

DeviceState& device_of(std::string_view name, std::span<const Term> terms) {
  DeviceState* found = nullptr;
  for (const Term& term : terms) {
    if (term.array == nullptr) continue;
    const Buffer* buffer = term.array->view().buffer;
    if (buffer == nullptr) {
      fail<ArgumentError>(
          "{}: the array is another library's host memory. Copy it to a device with asarray.",
          name);
    }
    if (found != nullptr && found != &buffer->device()) {
      fail<ArgumentError>(
          "{}: one array is on {} and another on {}. Bring them to one device with to_device.",
          name, found->id, buffer->device().id);
    }
    found = &buffer->device();
  }
  return found != nullptr ? *found : device().state();
}

}  // namespace cukiln::detail
