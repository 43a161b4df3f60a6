#include "compiler/options.hpp"

#include <array>
#include <cctype>
#include <optional>
#include <span>

#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

enum class Action { pass, drop, include_dir, pre_include, architecture, relocatable };

/// An option that takes a value: after "=", as the next argument or, as in -DN, attached.
struct Rule {
  std::string_view names;  ///< NVRTC is given the first.
  Action action;
};

constexpr std::array rules = {
    Rule{"--include-path -I -isystem --system-include", Action::include_dir},
    Rule{"--pre-include -include", Action::pre_include},
    Rule{"--gpu-architecture -arch --gpu-code -code --generate-code -gencode",
         Action::architecture},
    Rule{"--relocatable-device-code -rdc", Action::relocatable},
    Rule{"--define-macro -D", Action::pass},
    Rule{"--undefine-macro -U", Action::pass},
    Rule{"--std -std", Action::pass},
    Rule{"--maxrregcount -maxrregcount", Action::pass},
    Rule{"--ptxas-options -Xptxas", Action::pass},
    Rule{"--diag-suppress -diag-suppress", Action::pass},
    Rule{"--diag-error -diag-error", Action::pass},
    Rule{"--diag-warn -diag-warn", Action::pass},
    Rule{"--ftz -ftz", Action::pass},
    Rule{"--fmad -fmad", Action::pass},
    Rule{"--prec-div -prec-div", Action::pass},
    Rule{"--prec-sqrt -prec-sqrt", Action::pass},
    // These concern only nvcc's host compiler and linker.
    Rule{"--compiler-options -Xcompiler --linker-options -Xlinker", Action::drop},
    Rule{"--optimize -O --compiler-bindir -ccbin --library-path -L --cudart -cudart", Action::drop},
};

/// Flags that concern only the host, or ask for what happens anyway.
constexpr std::string_view needless_flags =
    "-O0 -O1 -O2 -O3 -g --debug -m64 -c --compile -cubin --cubin -ptx --ptx -shared --shared "
    "-expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda "
    "-expt-extended-lambda --expt-extended-lambda -Wno-deprecated-gpu-targets "
    "-default-device --device-as-default-execution-space -device-int128 --device-int128 "
    "-no-cache --no-cache -no-source-include --no-source-include -lcudadevrt -dlink --device-link";

constexpr std::string_view unloadable_flags =
    "-optix-ir --optix-ir -fdevice-syntax-only --fdevice-syntax-only";

[[noreturn]] void refuse_unloadable(std::string_view option) {
  fail<CompileError>("The option {:?} gives no image that a device can load. Leave it out.",
                     option);
}

/// If `argument` is the option `name`, the value in it, which is empty if it comes separately.
std::optional<std::string_view> attached_value(std::string_view argument, std::string_view name) {
  if (!argument.starts_with(name)) return std::nullopt;
  const std::string_view rest = argument.substr(name.size());
  if (rest.starts_with('=') || rest.starts_with(' ')) return trim(rest.substr(1));
  if (rest.empty() || is_one_of(name, "-I -D -U -L")) return rest;
  return std::nullopt;
}

/// Notes the "90a" of "sm_90a" and of "arch=compute_90a,code=sm_90a".
void add_architectures(std::string_view value, Options& options) {
  for (std::string_view part : split(value, ',')) {
    part.remove_prefix(part.rfind('_') + 1);
    options.architectures.emplace_back(part.substr(0, part.find_first_of("]\"")));
  }
}

/// Whether a value runs on into another option, as "N=1 -DM=2" does and "N=1 - M" does not.
bool holds_another_option(std::string_view value) {
  value = value.substr(0, value.find('"'));
  for (const std::string_view word :
       split(value.substr(std::min(value.find(' '), value.size())), ' ')) {
    if (word.size() > 2 && word[0] == '-' && (word[1] == '-' || std::isalpha(word[1] & 0xff) != 0))
      return true;
  }
  return false;
}

void apply(const Rule& rule, std::string_view value, Options& options) {
  const std::string_view name = rule.names.substr(0, rule.names.find(' '));
  const bool is_for_another_tool = is_one_of(name, "--ptxas-options --compiler-options");
  if (!is_for_another_tool && holds_another_option(value)) {
    fail<CompileError>("{:?} holds several options. Give each as an item of its own.", value);
  }
  switch (rule.action) {
    case Action::pass: options.for_nvrtc.push_back(format("{}={}", name, value)); break;
    case Action::drop: break;
    case Action::include_dir: options.include_dirs.emplace_back(value); break;
    case Action::pre_include: options.pre_includes.emplace_back(value); break;
    case Action::architecture: add_architectures(value, options); break;
    case Action::relocatable:
      if (!is_one_of(value, "true false")) {
        fail<CompileError>("The option -rdc={} must be true or false.", value);
      }
      options.is_relocatable = value == "true";
      break;
  }
}

/// Takes the first option from `arguments` and returns those that are left.
std::span<const std::string> take_option(std::span<const std::string> arguments, Options& options) {
  const std::string_view argument = trim(arguments[0]);
  const auto rest = arguments.subspan(1);
  if (argument.empty() || is_one_of(argument, needless_flags)) return rest;
  if (is_one_of(argument, unloadable_flags)) refuse_unloadable(argument);
  if (is_one_of(argument, "-dc --device-c")) {
    options.is_relocatable = true;
    return rest;
  }
  if (is_one_of(argument, "-dlto --dlink-time-opt -lto --lto")) {
    options.optimizes_at_link = true;
    return rest;
  }
  for (const Rule& rule : rules) {
    for (const std::string_view name : split(rule.names, ' ')) {
      const auto value = attached_value(argument, name);
      if (!value) continue;
      if (value->empty() && rest.empty()) {
        fail<CompileError>("The option {:?} needs a value.", argument);
      }
      apply(rule, value->empty() ? rest[0] : *value, options);
      return rest.subspan(value->empty() ? 1 : 0);
    }
  }
  options.for_nvrtc.emplace_back(argument);
  return rest;
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (argument.find_first_of(std::string_view("\0\n", 2)) != std::string::npos) {
      fail<CompileError>("The option {:?} holds a NUL or a line break.", argument);
    }
  }
  Options options;
  for (std::span rest(arguments); !rest.empty();) rest = take_option(rest, options);
  return options;
}

}  // namespace cukiln::compiler
