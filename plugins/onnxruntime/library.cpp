// What ONNX Runtime loads: the node CukilnOp of the domain "cukiln", for two providers.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "inference.hpp"
#include "kernel.hpp"

namespace cukiln::ort {
namespace {

// The count of a node's outputs is hidden from inference, and before release 1.28 a write past the
// last one corrupts memory. Every node has a first.
std::size_t outputs_safe_to_infer(const char* release) {
  char* rest = nullptr;
  const long major = std::strtol(release, &rest, 10);
  const long minor = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  return std::pair(major, minor) >= std::pair(1L, 28L) ? SIZE_MAX : 1;
}

// ONNX Runtime ignores the status of inference. If the model does not declare the outputs' types,
// it stops there, before the kernel can give the cause. It infers again after each optimisation.
std::atomic<std::size_t> last_warning = 0;

void warn_once(const char* cause) {
  const std::size_t hash = std::hash<std::string_view>()(cause);
  if (last_warning.exchange(hash) != hash) {
    std::fprintf(stderr, "cukiln: cannot infer the outputs of a CukilnOp node: %s\n", cause);
  }
}

class NodeKind : public CustomOp {
 public:
  NodeKind(Api api, Provider where, const char* release)
      : api_(api), provider_(where), most_outputs_(outputs_safe_to_infer(release)) {
    name = [](const CustomOp*) { return "CukilnOp"; };
    provider = [](const CustomOp* op) {
      return of(op).provider_ == Provider::cuda ? "CUDAExecutionProvider" : "CPUExecutionProvider";
    };
    // One variadic input and one variadic output, of any types.
    input_count = output_count = [](const CustomOp*) -> std::size_t { return 1; };
    input_arity = output_arity = [](const CustomOp*, std::size_t) { return Arity::variadic; };
    input_type = output_type = [](const CustomOp*, std::size_t) { return ElementType::any; };
    inputs_are_alike = outputs_are_alike = [](const CustomOp*) { return 0; };
    fewest_inputs = fewest_outputs = [](const CustomOp*) { return 1; };
    input_memory = [](const CustomOp*, std::size_t) { return MemoryType::providers_own; };

    infer = [](const CustomOp* op, InferenceContext* context) { return of(op).describe(context); };
    create = [](const CustomOp* op, const Table*, const KernelInfo* info, void** kernel) {
      return of(op).api_.guard([&] { *kernel = of(op).make_kernel(info); });
    };
    compute = [](void* opaque, KernelContext* context) {
      const auto& kernel = *static_cast<const NodeKernel*>(opaque);
      return kernel.api().guard([&] { kernel.run(context); });
    };
    destroy = [](void* kernel) { delete static_cast<NodeKernel*>(kernel); };
  }

 private:
  static const NodeKind& of(const CustomOp* op) { return *static_cast<const NodeKind*>(op); }

  Status* describe(const InferenceContext* context) const noexcept {
    try {
      infer_outputs(api_, context, most_outputs_);
    } catch (const std::exception& error) {
      warn_once(error.what());
    }
    return nullptr;
  }

  NodeKernel* make_kernel(const KernelInfo* info) const {
    try {
      return new NodeKernel(api_, info, provider_);
    } catch (const Error& error) {
      // ONNX Runtime names the node only when a run fails.
      fail<ArgumentError>("CukilnOp node '{}': {}", api_.text(slot::node_name, info), error.what());
    }
  }

  Api api_;
  Provider provider_;
  std::size_t most_outputs_;
};

/// Sessions point into it, so it is never freed. Each copy of ONNX Runtime in the process has one.
Domain* domain_for(const Table& table, const char* release) {
  static std::mutex mutex;
  static auto& domains = *new std::map<const Table*, Domain*>;
  const std::lock_guard lock(mutex);
  if (const auto found = domains.find(&table); found != domains.end()) return found->second;

  const Api api(table);
  auto* domain = api.get<Domain*>(slot::create_domain, "cukiln");
  for (const Provider provider : {Provider::cpu, Provider::cuda}) {
    api.call(slot::add_to_domain, domain, new NodeKind(api, provider, release));
  }
  return domains[&table] = domain;
}

void register_with(SessionOptions* options, const Table& table, const char* release) {
  last_warning = 0;
  // Adding a domain twice is an error, so options that are used again are marked. The mark has
  // their address, since a session's own copy of them keeps settings but drops domains.
  const Api api(table);
  const std::string mark = format("cukiln.registered.{}", static_cast<void*>(options));
  if (api.get<int>(slot::has_setting, options, mark.c_str()) != 0) return;
  api.call(slot::add_domain, options, domain_for(table, release));
  api.call(slot::add_setting, options, mark.c_str(), "1");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for.
extern "C" CUKILN_API Status* RegisterCustomOps(SessionOptions* options, const Entry* entry) {
  const Table* table = entry->table(api_version);
  return Api(table != nullptr ? *table : *entry->table(1)).guard([&] {
    if (table == nullptr) {
      fail<SetupError>("cukiln needs ONNX Runtime 1.{} or later, but this is {}", api_version,
                       entry->release());
    }
    register_with(options, *table, entry->release());
  });
}

}  // namespace cukiln::ort
