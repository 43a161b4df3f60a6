#include "compiler/log.hpp"

#include <algorithm>

#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

constexpr std::string_view expression_file = "__nv_name_map";

/// A line at the margin, with the indented lines and the notes under it.
struct Diagnostic {
  std::string_view headline;
  std::string text;

  bool is_error() const { return contains(headline, " error: ") || contains(headline, " error #"); }
  bool is_in_expression() const { return headline.starts_with(expression_file); }
  bool is_chatter() const {
    // CCCL defines INT_MAX and its kin with no regard for a stand-in that came first.
    if (contains(headline, "cuda/std/") && contains(headline, "redefinition of macro")) return true;
    return headline.starts_with("Remark: ") || headline == "Compilation terminated." ||
           contains(headline, " detected in the compilation of ");
  }
};

std::vector<Diagnostic> diagnostics_in(std::string_view log) {
  std::vector<Diagnostic> diagnostics;
  for (const std::string_view line : split(log, '\n')) {
    if (line.empty()) continue;
    const bool continues = line.starts_with(' ') || contains(line, "): note");
    if (diagnostics.empty() || !continues) diagnostics.push_back({line, {}});
    diagnostics.back().text.append(line).append("\n");
  }
  return diagnostics;
}

}  // namespace

bool mentions_probe(std::string_view log) {
  return contains(log, expression_file) || contains(log, "__cukiln_");
}

std::set<std::string> blamed_expressions(std::string_view log) {
  constexpr std::string_view echo = "#pragma nv_mangled_name ";
  std::set<std::string> blamed;
  for (const Diagnostic& diagnostic : diagnostics_in(log)) {
    if (!diagnostic.is_error()) continue;
    for (const std::string_view line : split(diagnostic.text, '\n')) {
      if (contains(line, echo)) blamed.emplace(line.substr(line.find(echo) + echo.size()));
    }
  }
  return blamed;
}

bool blames_source(std::string_view log) {
  return std::ranges::any_of(diagnostics_in(log), [](const Diagnostic& diagnostic) {
    return diagnostic.is_error() && !diagnostic.is_in_expression();
  });
}

std::vector<std::string> missing_names(std::string_view log) {
  std::vector<std::string> names;
  for (const Diagnostic& diagnostic : diagnostics_in(log)) {
    const auto note = [&](std::string_view lead, std::string_view scope) {
      const std::size_t at = diagnostic.headline.find(lead);
      if (at == std::string_view::npos) return;
      const std::string_view rest = diagnostic.headline.substr(at + lead.size());
      names.push_back(format("{}{}", scope, rest.substr(0, rest.find('"'))));
    };
    note(R"(error: identifier ")", "");
    note(R"(the global scope has no ")", "");
    note(R"(instance of overloaded function ")", "");
    note(R"(namespace "std" has no member ")", "std::");
  }
  return names;
}

std::string expression_errors(std::string_view log) {
  std::vector<std::string_view> errors;
  for (const Diagnostic& diagnostic : diagnostics_in(log)) {
    if (!diagnostic.is_error() || !diagnostic.is_in_expression()) continue;
    std::string_view error = diagnostic.headline.substr(diagnostic.headline.find(' ') + 1);
    error = error.substr(0, error.find(" Input name expression was"));
    if (errors.empty() || !contains(error, "lowered name lookup")) errors.push_back(error);
  }
  return join(errors, "\n");
}

std::optional<std::string> explain_removed_feature(std::string_view log) {
  const std::vector<std::string> names = missing_names(log);
  const auto is_pycuda_helper = [](std::string_view name) {
    return is_one_of(name, "fp_tex1Dfetch fp_tex2D fp_tex2DLayered fp_tex3D") ||
           name.starts_with("fp_surf");
  };
  if (contains(log, "texture is not a template") || contains(log, "surface is not a template") ||
      std::ranges::any_of(names, is_pycuda_helper)) {
    return "\n\nCUDA 12 removed texture<> and surface<> references, and with them PyCUDA's fp_tex "
           "and fp_surf functions. Pass the data as a pointer: reads through `const T* "
           "__restrict__` or __ldg() use the same cache. On a GPU, cudaTextureObject_t and "
           "cudaSurfaceObject_t replace them where filtering is needed.";
  }
  if (!names.empty() && std::ranges::count(names, "cudaDeviceSynchronize") == std::ssize(names) &&
      !contains(log, "is host code")) {
    return "\n\nCUDA 12 removed cudaDeviceSynchronize() from device code. Launch the work that "
           "must wait into the stream cudaStreamTailLaunch, or from your program.";
  }
  return std::nullopt;
}

std::string users_part(std::string_view log) {
  std::vector<std::string> kept;
  for (const Diagnostic& diagnostic : diagnostics_in(log)) {
    if (diagnostic.is_chatter() || mentions_probe(diagnostic.headline)) continue;
    // An error in a template ends with the trail that led to it, which starts at our expression.
    std::string text;
    for (const std::string_view line : split(diagnostic.text, '\n')) {
      if (line.empty() || contains(line, "__cukiln_")) continue;
      const std::size_t end =
          contains(line, expression_file) ? line.rfind(" at line ") : line.size();
      text.append(line.substr(0, end)).append("\n");
    }
    kept.push_back(std::move(text));
  }
  return std::string(trim(join(kept, "\n")));
}

}  // namespace cukiln::compiler
