#include "compiler/compiler.hpp"

#include <algorithm>

#include "compiler/annotation.hpp"
#include "compiler/archive.hpp"
#include "compiler/build.hpp"
#include "compiler/cache.hpp"
#include "compiler/discovery.hpp"
#include "compiler/options.hpp"
#include "compiler/source_text.hpp"
#include "compiler/sources.hpp"
#include "compiler/stand_ins.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::compiler {
namespace {

/// A user's name goes into a line of code, where it must stay one name.
void require_plausible(std::string_view name, std::string_view kind) {
  const auto is_out_of_place = [](unsigned char c) { return c < ' ' || c == ';' || c == '#'; };
  if (trim(name).empty() || std::ranges::any_of(name, is_out_of_place) || contains(name, "//") ||
      contains(name, "/*") || name.ends_with('\\') || valid_utf8_length(name) != name.size()) {
    fail<ArgumentError>("{:?} is not the name of a {}.", name, kind);
  }
}

}  // namespace

struct Program::Inputs {
  Inputs(std::string_view source, const std::filesystem::path& folder, CompileOptions given)
      : options(parse_options(given.options)) {
    HeaderSearch search{folder, given.headers, std::move(given.include_dirs), options.pre_includes};
    std::ranges::copy(options.include_dirs, std::back_inserter(search.include_dirs));
    sources = gather_sources(source, printable_name(given.name), search);
  }

  /// Everything that can change the answer to `question`.
  std::string cache_key(const Target& target, std::string_view question) const {
    Writer key;
    key.write(question, target, toolkit::current().identity, built_in_headers_digest(),
              options.for_nvrtc, options.architectures, sources.pre_includes, sources.main.name,
              sources.main.text);
    for (const auto& [name, display_name, text] : sources.headers) {
      key.write(name, display_name, text);
    }
    return std::move(key.bytes);
  }

  /// The answer to `question` from the cache, or else from `work`, which is given a Build.
  template <class Result, class Work>
  Result answer(const Target& target, std::string_view question, Work work) const {
    const auto cache = sources.has_computed_include ? std::nullopt : Cache::of_this_user();
    const std::string key = cache_key(target, question);
    if (const auto stored = cache ? cache->load(key) : std::nullopt) {
      return Reader(*stored).read<Result>();
    }
    Build build(sources, options, target);
    Result result = work(build);
    if constexpr (std::is_same_v<Result, Image>) {
      if (target.ptx_only && target.line_info) annotate(result, sources);
    }
    if (cache) {
      Writer entry;
      entry.write(result);
      cache->store(key, entry.bytes);
    }
    return result;
  }

  Options options;
  Sources sources;
};

Program::Program(std::unique_ptr<const Inputs> inputs) : inputs_(std::move(inputs)) {}

Program::~Program() = default;

std::shared_ptr<const Program> Program::from_text(std::string_view source, CompileOptions options) {
  if (options.name.empty()) options.name = "kernel.cu";
  auto inputs = std::make_unique<Inputs>(source, "", std::move(options));
  return std::shared_ptr<const Program>(new Program(std::move(inputs)));
}

std::shared_ptr<const Program> Program::from_file(const std::filesystem::path& file,
                                                  CompileOptions options) {
  std::error_code why_not;
  const auto source = read_file(file, why_not);
  if (!source) {
    fail<CompileError>("Cannot read {}: {}.", printable_name(file.string()),
                       to_valid_utf8(why_not.message()));
  }
  if (options.name.empty()) options.name = file.string();
  const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
  auto inputs = std::make_unique<Inputs>(*source, folder, std::move(options));
  return std::shared_ptr<const Program>(new Program(std::move(inputs)));
}

const std::string& Program::name() const { return inputs_->sources.main.name; }

Image Program::compile(const Target& target) const {
  return inputs_->answer<Image>(
      target, "kernels", [&](Build& build) { return compile_kernels(build, inputs_->sources); });
}

Image Program::instantiate(const Target& target, std::string_view expression) const {
  require_plausible(expression, "kernel");
  return inputs_->answer<Image>(target, format("instance {}", expression), [&](Build& build) {
    return compile_instance(build, inputs_->sources, expression);
  });
}

Variable Program::describe_variable(const Target& target, std::string_view name) const {
  require_plausible(name, "variable");
  return inputs_->answer<Variable>(target, format("variable {}", name), [&](Build& build) {
    return find_variable(build, inputs_->sources, name);
  });
}

}  // namespace cukiln::compiler
