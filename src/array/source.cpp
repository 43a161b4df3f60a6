#include "array/source.hpp"

#include "array/long_wait.hpp"
#include "runtime/module_state.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

#define CUKILN_EMBEDDED_FILE(name, text) {"cukiln/array/" name, text},
constexpr std::pair<const char*, const char*> device_headers[] = {
#include "device_headers.inc"
};
#undef CUKILN_EMBEDDED_FILE

constexpr char map_pattern[] = R"(
__device__ __forceinline__ {result} cukiln_element({declaration}) {{
{body}
}}

struct CukilnMap {{
  static constexpr int lanes = {lanes};
  using At = cukiln::Position<{rank}>;

{members}
  struct Loaded {{
{packs}  }};

  __device__ void load(const At& at, Loaded& packs) const {{
{loads}  }}

  __device__ void store(const At& at, const Loaded& packs) const {{
{stores}  }}

  __device__ {result} apply(Loaded& packs, int lane) const {{
    return cukiln_element({from_packs});
  }}

  __device__ {result} apply(const At& at) const {{
    return cukiln_element({from_memory});
  }}
}};
)";

constexpr char fold_pattern[] = R"(
struct CukilnFold {{
  using Type = {};

  static __device__ __forceinline__ Type combine(Type a, Type b) {{
    return {};
  }}

  static __device__ __forceinline__ Type neutral() {{
    return {};
  }}
}};
)";

constexpr char kernel_pattern[] = R"(
extern "C" __global__ void __launch_bounds__({}) {}(
    {}) {{
  {};
}}
)";

}  // namespace

std::string fold_definition(const Fold& fold) {
  return format(fold_pattern, fold.type, fold.combine,
                fold.neutral.empty() ? "Type()" : fold.neutral);
}

Source::Source(const Traversal& traversal, std::string_view skeleton)
    : traversal_(traversal),
      routine_(traversal.routine),
      text_(format("#include \"cukiln/array/{}.cuh\"\n{}", skeleton, routine_.preamble)) {}

bool Source::moves(std::size_t term) const {
  return traversal_.is_walked(term) || routine_.parameters[term].role == Role::counter;
}

std::string Source::type_of(std::size_t term) const {
  const std::string& type = routine_.parameters[term].type;
  if (!moves(term)) return type;
  if (!traversal_.is_walked(term)) return format("cukiln::Counter<{}>", traversal_.rank());
  return format("cukiln::{}<{}, {}>", traversal_.is_packed(term) ? "Packed" : "Strided", type,
                traversal_.rank());
}

void Source::define_map(std::string_view result_type) {
  std::string members, packs, loads, stores;
  std::vector<std::string> from_packs, from_memory;
  for (std::size_t term = 0; term < routine_.parameters.size(); ++term) {
    const Parameter& parameter = routine_.parameters[term];
    const std::string name = format("x{}", term);
    members += format("  {} {};\n", type_of(term), name);
    from_packs.push_back(moves(term) ? format("packs.{}.lanes[lane]", name) : name);
    from_memory.push_back(moves(term) ? name + "[at]" : name);
    if (!moves(term)) continue;
    packs += format("    cukiln::Pack<{}, lanes> {};\n",
                    traversal_.is_walked(term) ? parameter.type : "long long", name);
    if (parameter.role != Role::output) loads += format("    {0}.load(at, packs.{0});\n", name);
    if (parameter.is_written()) stores += format("    {0}.store(at, packs.{0});\n", name);
  }
  using fmt::arg;
  text_ += format(
      map_pattern, arg("result", result_type), arg("declaration", routine_.declaration),
      arg("body", routine_.body), arg("lanes", traversal_.lanes()), arg("rank", traversal_.rank()),
      arg("members", members), arg("packs", packs), arg("loads", loads), arg("stores", stores),
      arg("from_packs", join(from_packs, ", ")), arg("from_memory", join(from_memory, ", ")));
}

void Source::define_fold() { text_ += fold_definition(routine_.fold); }

std::string Source::space() const { return format("cukiln::Space<{}> space", traversal_.rank()); }

std::string Source::parameters() const {
  std::vector<std::string> all;
  all.reserve(routine_.parameters.size());
  for (std::size_t term = 0; term < routine_.parameters.size(); ++term) {
    all.push_back(format("{} x{}", type_of(term), term));
  }
  return join(all, ",\n    ");
}

std::string Source::arguments() const {
  std::vector<std::string> all;
  while (all.size() < routine_.parameters.size()) all.push_back(format("x{}", all.size()));
  return join(all, ", ");
}

void Source::define_kernel(std::string_view suffix, int threads, std::string_view parameters,
                           std::string_view statement) {
  kernels_.push_back(format("{}_{}", routine_.name, suffix));
  text_ += format(kernel_pattern, threads, kernels_.back(), parameters, statement);
}

std::map<std::string, std::string> array_headers() {
  return {std::begin(device_headers), std::end(device_headers)};
}

Generated Source::load(DeviceState& device) const {
  CompileOptions options = routine_.options;
  options.name = routine_.name + ".cu";
  options.headers.merge(array_headers());
  Generated generated;
  wait_long([&] {
    generated.module =
        std::make_shared<ModuleState>(compiler::Program::from_text(text_, options), device);
    for (const std::string& name : kernels_) {
      generated.kernels.push_back(&generated.module->kernel(name, device).on(device));
      if (!routine_.has_user_code) generated.kernels.back()->in_log.mark_brief();
    }
  });
  return generated;
}

}  // namespace cukiln::detail
