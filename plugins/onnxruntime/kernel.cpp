#include "kernel.hpp"

#include <forward_list>

#include "runtime/embedding.hpp"
#include "widening.hpp"

namespace cukiln::ort {
namespace {

using operators::Node, operators::Tensor, operators::TensorType;

// A missing attribute and one of another type give the same status. Only the wording differs, so it
// is compared with that for a name which is surely missing.
bool has_attribute(Api api, const KernelInfo* info, const std::string& name) {
  std::size_t size = 0;
  const auto complaint = api.attempt(slot::node_string, info, name.c_str(), nullptr, &size);
  const std::string missing = "cukiln: no such name";
  std::string if_missing =
      api.attempt(slot::node_string, info, missing.c_str(), nullptr, &size).value_or("");
  if (const auto at = if_missing.find(missing); at != std::string::npos) {
    if_missing.replace(at, missing.size(), name);
  }
  return complaint != if_missing;
}

std::optional<std::string> string_attribute(Api api, const KernelInfo* info, const char* name) {
  if (!has_attribute(api, info, name)) return {};
  std::size_t size = 0;
  if (api.attempt(slot::node_string, info, name, nullptr, &size)) {
    fail<ArgumentError>("the attribute `{}` must be a string", name);
  }
  return api.text(slot::node_string, info, name);
}

Node read_node(Api api, const KernelInfo* info) {
  if (string_attribute(api, info, "plugin_version").value_or("1") != "1") {
    throw ArgumentError("the attribute `plugin_version` is not \"1\". Upgrade cukiln.");
  }
  const auto definition = string_attribute(api, info, "definition");
  if (!definition) {
    throw ArgumentError("the attribute `definition`, which `Op.serialize` gives, is missing");
  }
  Node node = Node::from_text(*definition, string_attribute(api, info, "attributes").value_or(""));

  // ONNX Runtime cannot list a node's attributes, but this mistake would run with the default.
  for (const Attribute& attribute : node.op().attributes()) {
    const std::string& name = attribute.name;
    const bool is_ours = name == "definition" || name == "attributes" || name == "plugin_version" ||
                         name == "plugin_namespace";
    if (!is_ours && has_attribute(api, info, name)) {
      fail<ArgumentError>("{}: `{}` belongs in the string `attributes`, as \"{}=...\"",
                          node.op().name(), name, name);
    }
  }
  return node;
}

template <class CountSlot, class TypeSlot>
std::vector<DType> node_dtypes(Api api, const KernelInfo* info, CountSlot count_slot,
                               TypeSlot type_slot, const char* role, const Op& op,
                               const std::vector<std::string>& names) {
  const auto count = api.get<std::size_t>(count_slot, info);
  if (count != names.size()) {
    fail<ArgumentError>("{} has {} {}{} ({}), but the node has {}", op.name(), names.size(), role,
                        names.size() == 1 ? "" : "s", join(names, ", "), count);
  }
  std::vector<DType> found;
  for (std::size_t i = 0; i < count; ++i) {
    TypeInfo* type = nullptr;
    if (api.attempt(type_slot, info, i, &type)) {
      fail<ArgumentError>("{}: the node leaves out the {} `{}`", op.name(), role, names[i]);
    }
    const auto owned = api.own(type, slot::release_type_info);
    const auto* tensor = api.get<const TensorInfo*>(slot::as_tensor_info, type);
    if (tensor == nullptr) {
      fail<ArgumentError>("{}: the {} `{}` is not a tensor", op.name(), role, names[i]);
    }
    found.push_back(read_dtype(api, tensor, role, i));
  }
  return found;
}

/// The provider's GPU is the one that it allocates on.
Device providers_gpu(Api api, const KernelInfo* info) {
  const auto allocator =
      api.own(api.get<Allocator*>(slot::node_allocator, info, MemoryType::providers_own),
              slot::release_allocator);
  const auto* memory = api.get<const MemoryInfo*>(slot::allocator_memory, allocator.get());
  return device(format("gpu:{}", api.get<int>(slot::memory_ordinal, memory)));
}

}  // namespace

NodeKernel::NodeKernel(Api api, const KernelInfo* info, Provider provider)
    : api_(api),
      provider_(provider),
      node_(read_node(api, info)),
      device_(provider == Provider::cuda ? providers_gpu(api, info) : device()) {
  const Op& op = node_.op();
  const auto inputs = node_dtypes(api, info, slot::node_input_count, slot::node_input_type, "input",
                                  op, op.inputs());
  const auto outputs = node_dtypes(api, info, slot::node_output_count, slot::node_output_type,
                                   "output", op, op.outputs());
  input_dtypes_ = provider == Provider::cpu ? before_widening(op, inputs) : inputs;
  is_widened_ = input_dtypes_ != inputs;
  const operators::Typing typing = operators::typing(op, input_dtypes_);
  // ONNX Runtime allocates outputs of the graph's dtypes, so those must be the kernel's.
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != graphs_dtype(typing.outputs[i])) {
      fail<ArgumentError>("{}: the output `{}` is {}, but the model declares {}", op.name(),
                          op.outputs()[i], typing.outputs[i].name(), outputs[i].name());
    }
  }
  operators::prepare(op, typing.variable, device_);
}

DType NodeKernel::graphs_dtype(DType own) const {
  return is_widened_ && own == float16 ? dtype_of<float>() : own;
}

void NodeKernel::run(KernelContext* context) const {
  std::vector<TensorType> types;
  std::vector<Tensor> inputs;
  std::forward_list<Narrowed> narrow_inputs, narrow_outputs;
  for (std::size_t i = 0; i < node_.op().inputs().size(); ++i) {
    const auto* value = api_.get<const Value*>(slot::input, context, i);
    const auto info =
        api_.own(api_.get<TensorInfo*>(slot::value_info, value), slot::release_tensor_info);
    Tensor& input = inputs.emplace_back(
        tensor(value, {read_dtype(api_, info.get(), "input", i), read_shape(api_, info.get())}));
    if (is_widened(input.type.dtype, input_dtypes_[i])) narrow_inputs.emplace_front(input).read();
    types.push_back(input.type);
  }

  std::vector<Tensor> outputs;
  for (const TensorType& type : node_.output_types(types)) {
    const auto* value = api_.get<Value*>(slot::output, context, outputs.size(), type.shape.data(),
                                         type.shape.size());
    outputs.push_back(tensor(value, type));
    if (graphs_dtype(type.dtype) != type.dtype) narrow_outputs.emplace_front(outputs.back());
  }

  // A null handle is the device's default stream.
  const void* stream =
      provider_ == Provider::cuda ? api_.get<void*>(slot::stream, context) : nullptr;
  node_.run(inputs, outputs, Stream::borrow(reinterpret_cast<std::uintptr_t>(stream), device_));
  for (const Narrowed& output : narrow_outputs) output.write();
}

Tensor NodeKernel::tensor(const Value* value, TensorType type) const {
  // This release of the interface has no getter for constant data.
  const void* data = api_.get<void*>(slot::value_data, const_cast<Value*>(value));
  return {std::move(type), reinterpret_cast<std::uintptr_t>(data),
          provider_ == Provider::cuda ? detail::place_of(device_) : detail::on_host};
}

}  // namespace cukiln::ort
