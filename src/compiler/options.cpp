#include "compiler/options.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "compiler/limits.hpp"
#include "cukiln/error.hpp"
#include "support/characters.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using Arguments = std::span<const std::string>;

enum class Action {
  pass,
  drop,
  macro,
  include_dir,
  pre_include,
  architecture,
  relocatable,
  standard,
  registers,
  for_assembler,
  for_host_compiler,
  warnings_as_errors,
  options_file,
  cache_folder,
};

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
    Rule{"--define-macro -D", Action::macro},
    Rule{"--undefine-macro -U", Action::macro},
    Rule{"--std -std", Action::standard},
    Rule{"--maxrregcount -maxrregcount", Action::registers},
    Rule{"--ptxas-options -Xptxas", Action::for_assembler},
    Rule{"--compiler-options -Xcompiler", Action::for_host_compiler},
    Rule{"--Werror -Werror", Action::warnings_as_errors},
    Rule{"--options-file -optf", Action::options_file},
    Rule{"--cukiln-cache", Action::cache_folder},
    Rule{"--diag-suppress -diag-suppress", Action::pass},
    Rule{"--diag-error -diag-error", Action::pass},
    Rule{"--diag-warn -diag-warn", Action::pass},
    Rule{"--ftz -ftz", Action::pass},
    Rule{"--fmad -fmad", Action::pass},
    Rule{"--prec-div -prec-div", Action::pass},
    Rule{"--prec-sqrt -prec-sqrt", Action::pass},
    Rule{"--dopt -dopt", Action::pass},
    Rule{"--Ofast-compile -Ofc", Action::pass},
    Rule{"--optimization-info -opt-info", Action::pass},
    Rule{"--split-compile -split-compile", Action::pass},
    Rule{"--brief-diagnostics -brief-diag", Action::pass},
    Rule{"--jump-table-density -jtd", Action::pass},
    Rule{"--device-stack-protector -device-stack-protector", Action::pass},
    Rule{"--frandom-seed -frandom-seed", Action::pass},
    // These concern only nvcc's host compiler and linker.
    Rule{"--optimize -O --compiler-bindir -ccbin --library-path -L --library -l --cudart -cudart "
         "--cudadevrt -cudadevrt --linker-options -Xlinker --archive-options -Xarchive "
         "--nvlink-options -Xnvlink --archiver-binary -arbin --default-stream -default-stream "
         "--host-linker-script -hls --static-global-template-stub -static-global-template-stub "
         "--device-entity-has-hidden-visibility -device-entity-has-hidden-visibility",
         Action::drop},
    // These concern its files, its own running and the tools that NVRTC has built in.
    Rule{"--output-file -o --output-directory -odir --keep-dir -keep-dir --dependency-output -MF "
         "--dependency-target-name -MT --libdevice-directory -ldir --target-directory -target-dir "
         "--x -x --threads -t --time -time --compress-mode -compress-mode -Xfatbin -Xcudafe "
         "--split-compile-extended -split-compile-extended --ftemplate-depth -ftemplate-depth "
         "--ftemplate-backtrace-limit -ftemplate-backtrace-limit --machine -m",
         Action::drop},
    // Every kernel is compiled, not only those named.
    Rule{"--entries -e", Action::drop},
};

/// Flags that concern only the host or nvcc's files, or ask for what happens anyway.
constexpr std::string_view needless_flags =
    "-O0 -O1 -O2 -O3 -g --debug -m64 --m64 -c --compile -cubin --cubin -ptx --ptx -fatbin --fatbin "
    "-shared --shared -pg --profile -noeh --no-exceptions -dlink --device-link -nodlink "
    "--no-device-link -dw --device-w -expt-relaxed-constexpr --expt-relaxed-constexpr "
    "-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda "
    "-default-device --device-as-default-execution-space -device-int128 --device-int128 "
    "-no-cache --no-cache -no-source-include --no-source-include -keep --keep -save-temps "
    "--save-temps -objtemp --objdir-as-tempdir -v --verbose -no-compress --no-compress "
    "-src-in-ptx --source-in-ptx -keep-device-functions --keep-device-functions -MD -MMD -MP "
    "-allow-unsupported-compiler --allow-unsupported-compiler -use-local-env --use-local-env "
    "-noprof --dont-use-profile --no-align-double -jobserver --jobserver "
    "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler "
    "-forward-unknown-to-host-linker --forward-unknown-to-host-linker "
    "-forward-unknown-opts --forward-unknown-opts "
    "-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets "
    "-Wno-deprecated-declarations --Wno-deprecated-declarations "
    "-Wdefault-stream-launch --Wdefault-stream-launch "
    "-Wmissing-launch-bounds --Wmissing-launch-bounds "
    "-Wext-lambda-captures-this --Wext-lambda-captures-this";

constexpr std::string_view unloadable_flags =
    "-optix-ir --optix-ir -fdevice-syntax-only --fdevice-syntax-only";

/// Flags that we act on ourselves. Those named after cukiln are private to the PyCUDA layer.
struct Switch {
  std::string_view names;
  bool Options::* setting;
};

constexpr std::array switches = {
    Switch{"-dc --device-c", &Options::is_relocatable},
    Switch{"-dlto --dlink-time-opt -lto --lto", &Options::optimizes_at_link},
    Switch{"--cukiln-as-nvcc", &Options::follows_nvcc},
    Switch{"--cukiln-extern-c", &Options::prefers_extern_c},
    Switch{"--cukiln-assemble", &Options::consults_assembler},
    Switch{"--cukiln-no-cache", &Options::skips_cache},
};

/// The kinds that nvcc's -Werror knows, apart from all-warnings. They stay warnings.
constexpr std::string_view warning_kinds =
    "reorder deprecated-declarations cross-execution-space-call default-stream-launch "
    "missing-launch-bounds ext-lambda-captures-this";

constexpr int most_nested_files = 16;

/// If `argument` is the option `name`, the value in it, which is empty if it comes separately.
std::optional<std::string_view> attached_value(std::string_view argument, std::string_view name) {
  if (!argument.starts_with(name)) return std::nullopt;
  const std::string_view rest = argument.substr(name.size());
  if (rest.starts_with('=') || rest.starts_with(' ')) return trim(rest.substr(1));
  if (rest.empty() || is_one_of(name, "-I -D -U -L")) return rest;
  if (name == "-l" && !is_one_of(argument, "-lineinfo -lib -link -ltoir")) return rest;
  return std::nullopt;
}

/// The items of one of nvcc's lists. A backslash or quotation marks protect a separator.
std::vector<std::string> list_items(std::string_view list, std::string_view separators) {
  std::vector<std::string> items(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '\\' && i + 1 < list.size() && contains("\\,\" ", list.substr(i + 1, 1))) {
      items.back() += list[++i];
    } else if (!is_quoted && contains(separators, list.substr(i, 1))) {
      items.emplace_back();
    } else {
      is_quoted ^= list[i] == '"';
      items.back() += list[i];
    }
  }
  std::erase(items, "");
  return items;
}

/// The words of a command line. Quotation marks group them, and stay only in a macro.
std::vector<std::string> words_of(std::string_view line, std::string_view separators) {
  const bool is_quoted_whole = line.starts_with('"') && line.find('"', 1) == line.size() - 1;
  std::vector<std::string> words =
      list_items(is_quoted_whole ? line.substr(1, line.size() - 2) : line, separators);
  for (std::string& word : words) {
    if (!word.starts_with("-D")) std::erase(word, '"');
  }
  return words;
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
    if (word.size() > 2 && word[0] == '-' && (word[1] == '-' || is_letter(word[1]))) return true;
  }
  return false;
}

class Parser {
 public:
  Options options;

  void take_all(Arguments arguments) {
    while (!arguments.empty()) arguments = take_option(arguments);
  }

 private:
  /// Takes the first option from `arguments` and returns those that are left.
  Arguments take_option(Arguments arguments) {
    const std::string_view argument = trim(arguments[0]);
    const Arguments rest = arguments.subspan(1);
    if (take_flag(argument, rest.empty() ? "" : std::string_view(rest[0]))) return rest;
    for (const Rule& rule : rules) {
      for (const std::string_view name : split(rule.names, ' ')) {
        const auto value = attached_value(argument, name);
        if (!value) continue;
        if (value->empty() && rest.empty()) {
          fail<CompileError>("The option {:?} needs a value.", argument);
        }
        apply(rule, value->empty() ? rest[0] : *value);
        return rest.subspan(value->empty() ? 1 : 0);
      }
    }
    options.for_nvrtc.emplace_back(argument);
    return rest;
  }

  bool take_flag(std::string_view argument, std::string_view next) {
    if (is_one_of(argument, unloadable_flags)) {
      fail<CompileError>("The option {:?} gives no image that a device can load. Leave it out.",
                         argument);
    }
    const auto* found = std::ranges::find_if(
        switches, [&](const Switch& each) { return is_one_of(argument, each.names); });
    if (found != switches.end()) {
      options.*found->setting = true;
    } else if (is_one_of(argument, "-res-usage --resource-usage")) {
      pass("--ptxas-options", "-v");
    } else if (argument == "-Werror" && (next.empty() || next.starts_with('-'))) {
      options.refuses_warnings = true;
    } else {
      return argument.empty() || is_one_of(argument, needless_flags);
    }
    return true;
  }

  void apply(const Rule& rule, std::string_view value) {
    const std::string_view name = rule.names.substr(0, rule.names.find(' '));
    const bool is_free_text = rule.action == Action::for_assembler ||
                              rule.action == Action::for_host_compiler ||
                              rule.action == Action::cache_folder ||
                              (rule.action == Action::drop && value.starts_with('-'));
    if (!is_free_text && holds_another_option(value)) {
      fail<CompileError>("{:?} holds several options. Give each as an item of its own.", value);
    }
    switch (rule.action) {
      case Action::pass: pass(name, value); break;
      case Action::drop: break;
      case Action::macro:
        for (const std::string& macro : items_of(value)) pass(name, macro);
        break;
      case Action::include_dir:
        std::ranges::transform(paths_in(value), std::back_inserter(options.include_dirs),
                               path_from);
        break;
      case Action::pre_include:
        std::ranges::copy(paths_in(value), std::back_inserter(options.pre_includes));
        break;
      case Action::architecture: add_architectures(value, options); break;
      case Action::relocatable:
        if (!is_one_of(value, "true false")) {
          fail<CompileError>("The option -rdc={} must be true or false.", value);
        }
        options.is_relocatable = value == "true";
        break;
      case Action::standard:
        // nvcc has <type_traits> in every standard, and our stand-ins need the default, C++17.
        if (!options.follows_nvcc || !is_one_of(value, "c++03 c++11 c++14")) pass(name, value);
        break;
      case Action::registers:
        if (value != "0") pass(name, value);  // To nvcc, 0 is no limit.
        break;
      case Action::for_assembler:
        for (const std::string& word : words_of(value, ", ")) pass(name, word);
        break;
      case Action::for_host_compiler: take_preprocessor_options(value); break;
      case Action::warnings_as_errors:
        for (const std::string_view kind : split(value, ',')) {
          if (kind == "all-warnings") {
            options.refuses_warnings = true;
          } else if (!is_one_of(kind, warning_kinds)) {
            fail<CompileError>("The option -Werror knows no kind {:?}. Try all-warnings.", kind);
          }
        }
        break;
      case Action::options_file:
        for (const std::string& file : paths_in(value)) take_file(file);
        break;
      case Action::cache_folder: options.cache_folder = path_from(value); break;
    }
  }

  void pass(std::string_view name, std::string_view value) {
    options.for_nvrtc.push_back(format("{}={}", name, value));
  }

  /// To NVRTC, "-DA=1,B" defines one macro. To nvcc it defines two.
  std::vector<std::string> items_of(std::string_view value) const {
    return options.follows_nvcc ? list_items(value, ",") : std::vector{std::string(value)};
  }

  std::vector<std::string> paths_in(std::string_view value) const {
    std::error_code no_such_file;
    if (!options.follows_nvcc || std::filesystem::exists(path_from(value), no_such_file)) {
      return {std::string(value)};
    }
    std::vector<std::string> paths = list_items(value, ",");
    for (std::string& path : paths) std::erase(path, '"');
    return paths;
  }

  /// nvcc has its host compiler preprocess device code too.
  void take_preprocessor_options(std::string_view list) {
    const std::vector<std::string> words = words_of(list, ", ");
    for (Arguments rest(words); !rest.empty();) {
      const bool concerns_us = is_one_of(rest[0].substr(0, 2), "-D -U -I");
      rest = concerns_us ? take_option(rest) : rest.subspan(1);
    }
  }

  void take_file(const std::string& file) {
    std::error_code why_not;
    const auto bytes = read_file(path_from(file), why_not, most::options.bytes - bytes_read_);
    if (why_not == std::errc::file_too_large) most::options.refuse(format("{:?}", file));
    if (!bytes) fail<CompileError>("Cannot read the options in {:?}: {}.", file, why_not.message());
    if (++open_files_ > most_nested_files) {
      fail<CompileError>("The options file {:?} includes itself.", file);
    }
    bytes_read_ += bytes->size();
    const std::string text = decode_text(*bytes);
    if (contains(text, {"\0", 1})) fail<CompileError>("The options file {:?} is not text.", file);
    take_all(words_of(text, " \t\n"));
    --open_files_;
  }

  int open_files_ = 0;
  std::size_t bytes_read_ = 0;
};

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (argument.find_first_of(std::string_view("\0\n", 2)) != std::string::npos) {
      fail<CompileError>("The option {:?} holds a NUL or a line break.", argument);
    }
  }
  Parser parser;
  parser.take_all(arguments);
  return std::move(parser.options);
}

}  // namespace cukiln::compiler
