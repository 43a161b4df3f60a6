#include "compiler/unit.hpp"

#include <algorithm>

#include "compiler/annotation.hpp"
#include "compiler/assembler.hpp"
#include "compiler/build.hpp"
#include "compiler/c_linkage.hpp"
#include "compiler/cached.hpp"
#include "compiler/discovery.hpp"
#include "compiler/inlining.hpp"
#include "compiler/line_table.hpp"
#include "compiler/source_text.hpp"
#include "compiler/stand_ins.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "support/profiler_range.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {

Unit::Unit(std::string_view source, const std::filesystem::path& folder, CompileOptions given)
    : options_(parse_options(given.options)) {
  HeaderSearch search{folder, given.headers, std::move(given.include_dirs), options_.pre_includes};
  std::ranges::copy(options_.include_dirs, std::back_inserter(search.include_dirs));
  sources_ = gather_sources(source, printable_name(given.name), search);
  if (!options_.follows_nvcc) return;
  for (const std::string_view header : foreseen_headers(sources_.main.text)) {
    sources_.pre_includes.emplace(sources_.pre_includes.begin(), header);
    sources_.includes_others = true;
  }
}

std::string Unit::whole_text() const { return inline_headers(sources_, options_); }

std::string Unit::key_for(const Target& target, std::string_view question) const {
  const bool has_notes = target.ptx_only && target.line_info;
  return cache_key(question, target, built_in_headers_digest(), options_.for_nvrtc,
                   options_.architectures, options_.is_relocatable, options_.optimizes_at_link,
                   options_.prefers_extern_c, options_.consults_assembler, sources_.pre_includes,
                   sources_.main, sources_.headers,
                   has_notes ? sources_.originals : std::vector<SourceFile>{});
}

/// The answer to `question` from the cache, or else from `work`, which is given a Build.
template <class Work>
auto Unit::answer(const Target& asked, std::string_view question, Work work) const {
  const ProfilerRange range("compile {}: {}, {} bytes", name(), question,
                            sources_.main.text.size());
  const Target target = as_tools_need(asked);
  if (!target.ptx_only) toolkit::require_fit_for(target.capability);
  const LineTableFiles files(sources_, options_, target);
  const auto work_on = [&](const Sources& sources) {
    Build build = files.empty() ? Build(sources, options_, target)
                                : Build(files.with_paths(sources), options_, target);
    auto result = work(build);
    if constexpr (std::is_same_v<decltype(result), Image>) {
      result.log = files.with_names(std::move(result.log));
      if (options_.consults_assembler) consult_assembler(result, sources, options_, target);
      if (target.ptx_only && target.line_info) annotate(result, sources_);
    }
    return result;
  };
  const auto find_out = [&] {
    try {
      return with_linkage(sources_, options_, work_on);
    } catch (const CompileError& error) {
      if (files.empty()) throw;
      throw CompileError(files.with_names(error.what()));
    }
  };
  if (sources_.has_computed_include) return find_out();
  return cached(options_, key_for(target, question) + files.key(), find_out);
}

Image Unit::compile(const Target& target) const {
  Image image =
      answer(target, "kernels", [&](Build& build) { return compile_kernels(build, sources_); });
  if (options_.refuses_warnings && contains(image.log, "warning")) {
    fail<CompileError>("{}\n\nWith -Werror, a warning is an error.", image.log);
  }
  return image;
}

Image Unit::instantiate(const Target& target, std::string_view expression) const {
  return answer(target, format("instance {}", expression),
                [&](Build& build) { return compile_instance(build, sources_, expression); });
}

std::optional<Variable> Unit::describe_variable(const Target& target, std::string_view name) const {
  return answer(target, format("variable {}", name),
                [&](Build& build) { return find_variable(build, name); });
}

}  // namespace cukiln::compiler
