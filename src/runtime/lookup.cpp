#include "runtime/lookup.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "support/characters.hpp"
#include "support/format.hpp"

namespace cukiln::detail {
namespace {

std::string without_spaces(std::string_view text) {
  std::string compact(text);
  std::erase(compact, ' ');
  return compact;
}

/// "k<4>" for "k<4u>", which is how the demangler spells an unsigned argument.
std::string without_suffixes(std::string_view name) {
  std::string plain;
  bool in_number = false;
  for (const char c : name) {
    if (in_number && (c == 'u' || c == 'l')) continue;
    const bool starts_argument =
        plain.ends_with('<') || plain.ends_with(',') || plain.ends_with('-');
    in_number = is_digit(c) && (in_number || starts_argument);
    if (c != ' ') plain += c;
  }
  return plain;
}

/// "scale(float*, int)".
std::string with_types(const compiler::Signature& kernel) {
  if (!kernel.parameters) return kernel.name;
  std::vector<std::string_view> types;
  for (const compiler::Parameter& parameter : *kernel.parameters) {
    types.push_back(parameter.type.spelling);
  }
  return format("{}({})", kernel.name, join(types, ", "));
}

template <class Test>
std::vector<std::size_t> positions_where(const compiler::Image& image, Test test) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < image.kernels.size(); ++i) {
    if (test(image.kernels[i].signature)) positions.push_back(i);
  }
  return positions;
}

}  // namespace

KernelIndex::KernelIndex(const compiler::Image& image) {
  for (std::size_t i = 0; i < image.kernels.size(); ++i) {
    const compiler::Signature& kernel = image.kernels[i].signature;
    for (const std::string* name : {&kernel.name, &kernel.symbol}) {
      std::optional<std::size_t>& position = positions_.try_emplace(*name, i).first->second;
      if (position != i) position.reset();
    }
  }
}

std::optional<std::size_t> KernelIndex::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found != positions_.end() ? found->second : std::nullopt;
}

std::optional<std::size_t> find_kernel(std::string_view wanted, const compiler::Image& image,
                                       std::string_view module) {
  const std::string compact = without_spaces(wanted);
  const bool has_parameters = compact.ends_with(')');
  auto matches = positions_where(image, [&](const compiler::Signature& kernel) {
    if (!has_parameters) return kernel.symbol == wanted || without_spaces(kernel.name) == compact;
    return without_spaces(with_types(kernel)) == compact ||
           without_spaces(kernel.text()) == compact;
  });
  if (matches.empty()) {
    matches = positions_where(image,
                              [&](auto& other) { return without_suffixes(other.name) == compact; });
  }
  if (matches.empty()) return std::nullopt;
  if (matches.size() == 1) return matches.front();
  std::string choices;
  for (const std::size_t i : matches) choices += "\n  " + with_types(image.kernels[i].signature);
  fail<ArgumentError>("{} is overloaded in {}. Ask for one of:{}", wanted, module, choices);
}

std::optional<std::size_t> find_counterpart(const compiler::Signature& kernel,
                                            const compiler::Image& image) {
  auto matches = positions_where(image, [&](auto& other) { return other.symbol == kernel.symbol; });
  // A symbol in an anonymous namespace differs from build to build.
  if (matches.empty()) {
    matches = positions_where(image, [&](auto& other) { return other.text() == kernel.text(); });
  }
  return matches.empty() ? std::nullopt : std::optional(matches.front());
}

void refuse_ambiguous(std::string_view wanted, std::string_view module) {
  fail<ArgumentError>("Several inputs of {} have a {} of their own. Rename the one that you want.",
                      module, wanted);
}

void refuse_missing_kernel(std::string_view wanted, const compiler::Image& image,
                           std::string_view module) {
  for (const std::string& symbol : image.ambiguous) {
    if (compiler::signature_from_symbol(symbol).name == wanted) refuse_ambiguous(wanted, module);
  }
  if (std::ranges::count(image.templates, wanted) != 0) {
    fail<ArgumentError>(R"({0} is a template. Give its arguments, as in module["{0}<float>"].)",
                        wanted);
  }
  std::vector<std::string> names;
  names.reserve(image.kernels.size() + image.templates.size());
  for (const auto& kernel : image.kernels) names.push_back(with_types(kernel.signature));
  for (const auto& name : image.templates) names.push_back(name + "<...>");
  if (names.empty()) {
    fail<ArgumentError>("{} has no kernel {:?}, nor any other. A kernel is declared __global__.",
                        module, wanted);
  }
  constexpr std::size_t most_listed = 20;
  if (names.size() > most_listed) {
    names[most_listed - 1] = format("and {} more", names.size() - most_listed + 1);
    names.resize(most_listed);
  }
  fail<ArgumentError>("{} has no kernel {:?}. It has:\n  {}", module, wanted, join(names, "\n  "));
}

}  // namespace cukiln::detail
