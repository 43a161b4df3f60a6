#include "ops/loaded_code.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "ops/built_in.hpp"
#include "ops/dtypes.hpp"
#include "ops/walk.hpp"
#include "ptx/version.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "runtime/module_state.hpp"
#include "support/format.hpp"

namespace cukiln::operators {
namespace {

using detail::ArrayView;
using detail::Direction;
using detail::ModuleState;
using Kind = Schema::Meaning::Kind;

compiler::Type type_of(const Schema& schema, const Parameter& parameter, DType variable) {
  if (parameter.kind == Parameter::Kind::walk) {
    const auto size = static_cast<std::uint32_t>(Walk::bytes_for(schema.inputs.size()));
    return {.spelling = "Walk", .scalar = {DType::Kind::record, size}};
  }
  if (parameter.kind == Parameter::Kind::number) {
    return {.spelling = std::string(cuda_type(parameter.dtype)), .scalar = parameter.dtype};
  }
  const Schema::Meaning meaning = schema.meanings.find(parameter.name)->second;
  const DType dtype = pointee(schema, meaning, variable);
  const bool is_const = meaning.kind == Kind::input;
  return {.spelling = format("{}{}*", is_const ? "const " : "", cuda_type(dtype)),
          .is_pointer = true,
          .is_const = is_const,
          .scalar = dtype,
          .alignment = parameter.alignment};
}

std::shared_ptr<ModuleState> load_module(const compiler::Signature& signature, const Code& code,
                                         detail::DeviceState& device) {
  const auto load = [&](const std::string& image) {
    return std::make_shared<ModuleState>(image, signature.name, device, std::vector{signature});
  };
  try {
    return load(code.image);
  } catch (const CompileError&) {
    try {
      // A server's driver is often older than the toolkit that made the model.
      return load(ptx::with_version_at_most(code.image, 8, 0));
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the first error says more.
    }
    throw;
  }
}

Kernel load_kernel(const Schema& schema, const Code& code, detail::DeviceState& device) {
  if (const int has = device.target.capability; has < code.capability) {
    fail<CompileError>(
        "{} was serialised for compute capability {}.{} or later, but {} has {}.{}. Export it "
        "again with a lower `capability`.",
        schema.name, code.capability / 10, code.capability % 10, device.id, has / 10, has % 10);
  }
  std::vector<compiler::Parameter> parameters;
  parameters.reserve(code.parameters.size());
  for (const Parameter& parameter : code.parameters)
    parameters.push_back({parameter.name, type_of(schema, parameter, code.variable)});
  const auto module = load_module({schema.name, code.symbol, parameters}, code, device);
  detail::KernelState& kernel = module->defined_kernels().front();

  const auto fills = [](const compiler::Parameter& parameter, const detail::Slot& slot) {
    return slot.size == (parameter.type.is_pointer ? sizeof(Pointer) : parameter.type.scalar.size);
  };
  if (!std::ranges::equal(parameters, kernel.on(device).plan.slots(), fills)) {
    fail<CompileError>("{} is damaged: its PTX has other parameters than it lists.", schema.name);
  }
  if (schema.broadcasts && is_built_in(schema.name)) kernel.on(device).in_log.mark_brief();
  return Kernel({module, &kernel});
}

/// The elements from a tensor's first to its last, which a copy of host memory has to cover.
std::uint64_t span_of(const Tensor& tensor) {
  const Shape& shape = tensor.type.shape;
  const std::int64_t count = detail::volume(shape);
  if (count == 0 || tensor.strides.empty()) return count;
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    last += (shape[axis] - 1) * std::abs(tensor.strides[axis]);
  return last + 1;
}

ArrayView view_of(const Tensor& tensor, Direction if_on_host) {
  return {.address = tensor.address,
          .count = span_of(tensor),
          .dtype = tensor.type.dtype,
          .place = tensor.place,
          .direction = tensor.place == detail::on_host ? if_on_host : Direction::as_declared,
          .buffer = tensor.buffer};
}

void clear(const Tensor& tensor, const Call& call) {
  const std::uint64_t bytes = span_of(tensor) * tensor.type.dtype.size;
  if (bytes == 0) return;
  if (tensor.place == detail::on_host) {
    std::memset(reinterpret_cast<void*>(tensor.address), 0, bytes);
    return;
  }
  detail::DeviceState& device = call.device.state();
  const detail::ContextScope scope(device);
  detail::StreamState& stream =
      call.stream ? *call.stream->state() : detail::current_stream_on(device);
  device.check(device.api.fill(tensor.address, 0, bytes, stream.handle), "clearing an output");
}

}  // namespace

LoadedCode::LoadedCode(const Schema& schema, const Code& code, Device device)
    : schema_(schema),
      kernel_(load_kernel(schema, code, device.state())),
      walk_threads_(code.threads),
      alignments_(schema.inputs.size(), 1) {
  for (const Parameter& parameter : code.parameters) {
    parameters_.push_back(parameter.kind != Parameter::Kind::walk
                              ? std::optional(schema.meanings.find(parameter.name)->second)
                              : std::nullopt);
    if (const auto& meaning = parameters_.back(); meaning && meaning->kind == Kind::input)
      alignments_[meaning->index] = parameter.alignment;
  }
}

LaunchConfig LoadedCode::configure(const Call& call) const {
  const auto extents = [&](const std::vector<Rule>& rules) {
    const auto along = [&](std::size_t axis) {
      return axis < rules.size() ? evaluate(schema_, rules[axis], call.measures) : 1;
    };
    return Dim3(along(0), along(1), along(2));
  };
  const std::int64_t shared_bytes = evaluate(schema_, schema_.shared_bytes, call.measures);
  if (schema_.grid.empty()) {
    return kernel_.over(extents(schema_.threads), call.stream, shared_bytes).config();
  }
  return {extents(schema_.grid), extents(schema_.block), call.stream, shared_bytes};
}

detail::Argument LoadedCode::argument(Schema::Meaning meaning, const Call& call) const {
  const auto number = [](auto value) -> detail::Argument {
    return std::visit([](auto plain) -> detail::Argument { return plain; }, Operand(value).number);
  };
  switch (meaning.kind) {
    case Kind::input: return view_of(call.inputs[meaning.index], Direction::in);
    case Kind::output:
      return view_of(call.outputs[meaning.index],
                     schema_.outputs[meaning.index].is_zeroed ? Direction::in_out : Direction::out);
    case Kind::attribute: return std::visit(number, call.values[meaning.index]);
    default: return number(call.measures.integers[meaning.index]);
  }
}

/// Another library's graph may replay the kernel long after the operator has gone.
void LoadedCode::keep_if_captured(const Stream& stream) const {
  const detail::StreamState& state = *stream.state();
  if (!state.is_borrowed()) return;
  const detail::ContextScope scope(state.device);
  auto capture = driver::CaptureStatus::none;
  driver::insist(state.device.api.capture_status, state.handle, &capture);
  if (capture == driver::CaptureStatus::none) return;
  static auto& kept = *new std::set<std::shared_ptr<detail::KernelState>>;
  static auto& mutex = *new std::mutex;
  const std::lock_guard lock(mutex);
  kept.insert(kernel_.shared_state());
}

void LoadedCode::launch(const Call& call) const {
  std::optional<Walk> walk;
  if (schema_.broadcasts) walk.emplace(schema_.name, call.inputs, call.outputs, walk_threads_);
  const LaunchConfig config =
      walk ? LaunchConfig{walk->blocks(), walk_threads_, call.stream} : configure(call);

  detail::SmallVector<detail::Argument, 6> arguments;
  for (const auto& meaning : parameters_) {
    if (meaning) {
      arguments.push_back(argument(*meaning, call));
    } else if (walk) {
      arguments.push_back(detail::Record{walk->data(), Walk::bytes_for(call.inputs.size())});
    }
  }
  const bool is_idle = config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0;
  for (std::size_t output = 0; output < call.outputs.size(); ++output) {
    if (schema_.outputs[output].is_zeroed) {
      clear(call.outputs[output], call);
    } else if (is_idle && span_of(call.outputs[output]) != 0) {
      fail<LaunchError>(
          "{}: the grid is empty for these inputs, so nothing would write {}. Round the grid up "
          "with ceil_div or max, or list that output in zeroed.",
          schema_.name, schema_.output_names[output]);
    }
  }
  if (is_idle) return;
  detail::launch(kernel_, config, arguments, Wait::yes);
  if (call.stream) keep_if_captured(*call.stream);
}

}  // namespace cukiln::operators
