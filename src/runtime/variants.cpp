#include "runtime/variants.hpp"

#include <algorithm>
#include <charconv>

#include "compiler/archive.hpp"
#include "compiler/declarations.hpp"
#include "compiler/program_parts.hpp"
#include "compiler/spelling.hpp"
#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "runtime/module_state.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln {
namespace detail {
namespace {

using compiler::Token;

/// Whether a `#define` of the name lies outside every conditional that asks about it.
bool is_defined_regardless(std::string_view name, compiler::Tokens tokens) {
  std::vector<bool> asks;  // For each open conditional.
  std::string_view directive;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].in_directive) continue;
    if (compiler::is_directive_name(tokens, i)) {
      directive = tokens[i].text;
      if (is_one_of(directive, "if ifdef ifndef")) asks.push_back(false);
      if (directive == "endif" && !asks.empty()) asks.pop_back();
    } else if (tokens[i] == name && is_one_of(directive, "if ifdef ifndef elif") && !asks.empty()) {
      asks.back() = true;
    } else if (tokens[i] == name && tokens[i - 1] == "define" &&
               std::ranges::count(asks, true) == 0) {
      return true;
    }
  }
  return false;
}

void require_free_macro(std::string_view kernel, std::string_view name, compiler::Tokens tokens) {
  const auto is_it = [&](const Token& token) { return token.is_identifier() && token == name; };
  if (std::ranges::none_of(tokens, is_it)) {
    fail<ArgumentError>(
        "{}: {:?} is neither one of its template parameters nor a name in its source, so it cannot "
        "be tuned.",
        kernel, name);
  }
  if (is_defined_regardless(name, tokens)) {
    fail<ArgumentError>(
        "{0}: the source defines {1} itself, so it cannot be tuned. Put `#ifndef {1}` around that.",
        kernel, name);
  }
}

void require_values(std::string_view kernel, std::string_view name,
                    const std::vector<Constant>& values) {
  if (values.empty()) fail<ArgumentError>("{}: there are no values of {} to try.", kernel, name);
  for (const Constant& value : values) {
    const std::string& text = value.text();
    const auto is_out_of_place = [](unsigned char c) { return c < ' ' || c == ';' || c == '#'; };
    if (trim(text).empty() || std::ranges::any_of(text, is_out_of_place) || contains(text, "//") ||
        contains(text, "/*") || text.ends_with('\\')) {
      fail<ArgumentError>("{}: {} takes a number, a type or an expression, but got {:?}.", kernel,
                          name, text);
    }
  }
}

std::vector<std::string> template_parameters_of(const compiler::Signature& kernel,
                                                std::string_view name, std::string_view text) {
  std::vector<compiler::KernelDeclaration> overloads = compiler::scan_kernels(text);
  std::erase_if(overloads,
                [&](const auto& other) { return other.name != name || !other.is_template; });
  if (overloads.size() > 1 && kernel.parameters) {
    std::erase_if(overloads, [&](const auto& other) {
      return other.parameter_names.size() != kernel.parameters->size();
    });
  }
  for (const compiler::KernelDeclaration& other : overloads) {
    if (other.template_parameters == overloads.front().template_parameters) continue;
    fail<ArgumentError>(
        "{}: its overloads have different template parameters, so its constants cannot be tuned. "
        "Rename one of them.",
        kernel.name);
  }
  return overloads.empty() ? std::vector<std::string>() : overloads.front().template_parameters;
}

std::string all_text_of(const compiler::Program& program) {
  std::string text;
  for (const auto& part : program.parts().all) {
    const auto* unit = std::get_if<compiler::Unit>(&part);
    if (unit == nullptr) continue;
    for (const compiler::SourceFile& header : unit->sources().headers) text += header.text + "\n\n";
    text += unit->sources().main.text + "\n\n";
  }
  return text;
}

/// They take the place of any that the options define by the same names.
std::shared_ptr<const compiler::Program> with_macros(const compiler::Program& program,
                                                     const Constants& macros) {
  compiler::ProgramParts parts = program.parts();
  for (auto& part : parts.all) {
    const auto* unit = std::get_if<compiler::Unit>(&part);
    if (unit == nullptr) continue;
    compiler::Options options = unit->options();
    for (const auto& [name, value] : macros) {
      std::erase_if(options.for_nvrtc, [&macro = name](std::string_view option) {
        const std::vector<std::string_view> pieces = split(option, '=');
        return is_one_of(pieces[0], "--define-macro -D --undefine-macro -U") && pieces.size() > 1 &&
               trim(pieces[1]) == macro;
      });
      options.for_nvrtc.push_back(format("--define-macro={}={}", name, value.text()));
    }
    part = compiler::Unit(std::move(options), unit->sources());
  }
  return compiler::Program::from_parts(std::move(parts));
}

}  // namespace

Variants::Variants(Kernel kernel, const std::map<std::string, std::vector<Constant>>& constants)
    : kernel_(std::move(kernel)), name_(kernel_.name().substr(0, kernel_.name().find('<'))) {
  if (constants.empty()) return;
  const compiler::Program* program = kernel_.state().program();
  if (program == nullptr || !program->has_source()) {
    fail<ArgumentError>("{} has no source, so only its launch shapes can be tuned.",
                        kernel_.name());
  }
  const std::string text = all_text_of(*program);
  if (name_ != kernel_.name())
    template_parameters_ = template_parameters_of(kernel_.state().signature, name_, text);
  const std::vector<Token> tokens = compiler::tokenize(text);
  for (const auto& [name, values] : constants) {
    if (name.empty() || std::ranges::count(template_parameters_, name) == 0)
      require_free_macro(kernel_.name(), name, tokens);
    require_values(kernel_.name(), name, values);
  }
}

Kernel Variants::with(const Constants& constants, DeviceState& device) const {
  if (constants.empty()) return kernel_;
  const KernelState& state = kernel_.state();
  Constants macros = constants;
  for (const std::string& name : template_parameters_) macros.erase(name);
  KernelState::Variant variant = state.variant;
  if (!macros.empty()) variant.program = with_macros(*state.program(), macros);
  for (const auto& [name, value] : macros) variant.macros += format("\n{}={}", name, value.text());
  const ContextScope scope(device);
  return Kernel({kernel_.shared_state(),
                 &state.module.instantiate(expression_with(constants), device, variant)});
}

std::optional<std::string> Variants::fingerprint(const compiler::Target& target) const {
  const KernelState& state = kernel_.state();
  if (state.program() == nullptr) return state.module.ready_made();
  const compiler::ProgramParts& parts = state.program()->parts();
  compiler::Writer all;
  all.write(parts.options.for_nvrtc, parts.options.optimizes_at_link, parts.all.size());
  for (const auto& part : parts.all) {
    if (const auto* unit = std::get_if<compiler::Unit>(&part)) {
      if (unit->sources().has_computed_include || unit->options().skips_cache) return std::nullopt;
      all.write(unit->key_for(target, "tuning"));
    } else {
      all.write(std::get<compiler::Object>(part));
    }
  }
  return std::move(all.bytes);
}

std::string Variants::expression_with(const Constants& constants) const {
  const KernelState& state = kernel_.state();
  const std::string& written = state.expression.empty() ? kernel_.name() : state.expression;
  if (name_ == kernel_.name()) {
    const auto is_namesake = [&](const KernelState& other) {
      return other.signature.name == name_;
    };
    const auto function = compiler::spell_function(state.signature.symbol);
    if (!function || std::ranges::count_if(state.module.defined_kernels(), is_namesake) < 2)
      return written;
    return format("static_cast<void (*)({})>(&{})", join(function->parameters, ", "), name_);
  }
  // Arguments that were left to their defaults stay so where they can, since those may follow the
  // constants.
  std::vector<std::string> arguments = compiler::template_arguments(written);
  const std::vector<std::string> all = compiler::template_arguments(kernel_.name());
  bool may_have_changed = false;
  for (std::size_t i = 0; i < template_parameters_.size() && i < all.size(); ++i) {
    const auto constant = constants.find(template_parameters_[i]);
    if (constant == constants.end()) continue;
    if (std::exchange(may_have_changed, true) && arguments.size() < i) {
      fail<ArgumentError>(
          "{}: the default of {} may follow the constants before it, but {} cannot be set without "
          "it. Add it to the constants, or give it in the kernel's name.",
          kernel_.name(), template_parameters_[arguments.size()], constant->first);
    }
    while (arguments.size() <= i) arguments.push_back(all[arguments.size()]);
    arguments[i] = constant->second.text();
  }
  return format("{}<{}>", name_, join(arguments, ", "));
}

}  // namespace detail

std::int64_t Constant::integer() const {
  if (text_ == "true" || text_ == "false") return text_ == "true";
  std::int64_t value = 0;
  const char* const end = text_.data() + text_.size();
  const auto [stop, error] = std::from_chars(text_.data(), end, value);
  if (error != std::errc() || stop != end)
    fail<ArgumentError>("the constant {:?} is not a 64-bit integer", text_);
  return value;
}

}  // namespace cukiln
