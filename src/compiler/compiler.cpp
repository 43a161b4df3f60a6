#include "compiler/compiler.hpp"

#include <algorithm>
#include <map>
#include <variant>

#include "compiler/discovery.hpp"
#include "compiler/limits.hpp"
#include "compiler/link_options.hpp"
#include "compiler/linking.hpp"
#include "compiler/program_parts.hpp"
#include "compiler/source_text.hpp"
#include "compiler/unit.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using Path = std::filesystem::path;
using Input = std::variant<Unit, Object>;

/// A user's name goes into a line of code, where it must stay one name.
void require_plausible(std::string_view name, std::string_view kind) {
  const auto is_out_of_place = [](unsigned char c) { return c < ' ' || c == ';' || c == '#'; };
  if (trim(name).empty() || std::ranges::any_of(name, is_out_of_place) || contains(name, "//") ||
      contains(name, "/*") || name.ends_with('\\') || valid_utf8_length(name) != name.size()) {
    fail<ArgumentError>("{:?} is not the name of a {}.", name, kind);
  }
}

std::string read_input(const Path& file, const most::Size& limit) {
  std::error_code why_not;
  auto bytes = read_file(file, why_not, limit.bytes);
  if (why_not == std::errc::file_too_large) limit.refuse(printable_name(text_of(file)));
  if (!bytes) {
    fail<CompileError>("Cannot read {}: {}.", printable_name(text_of(file)),
                       to_valid_utf8(why_not.message()));
  }
  return std::move(*bytes);
}

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

Object read_object(const LinkInput& input, std::size_t position) {
  const Path* const file = std::get_if<Path>(&input.content);
  std::string name = input.options.name;
  if (name.empty()) name = file != nullptr ? text_of(*file) : format("input {}", position);
  return file != nullptr ? identify(printable_name(name), read_input(*file, most::image), *file)
                         : identify(printable_name(name), std::get<std::string>(input.content));
}

/// A source's own options come on top of those of the whole link.
Unit make_unit(std::string_view source, LinkInput input, std::size_t position,
               const CompileOptions& shared) {
  const Path* const file = std::get_if<Path>(&input.content);
  CompileOptions& own = input.options;
  if (own.name.empty())
    own.name = file != nullptr ? text_of(*file) : format("input{}.cu", position);
  parse_options(own.options);  // The last may lack its value, and must not take the next for it.
  own.options.insert(own.options.begin(), shared.options.begin(), shared.options.end());
  own.options.emplace_back("-rdc=true");
  append(own.include_dirs, shared.include_dirs);
  own.headers.insert(shared.headers.begin(), shared.headers.end());
  return {source, file != nullptr ? folder_of(*file) : "", std::move(own)};
}

Object object_from(const Unit& unit, const Image& image) {
  Object object = identify(unit.name(), image.code);
  object.made_from = image.made_from;
  return object;
}

/// Puts the kernels that a source describes before those of which only the symbols are known.
void describe_kernels(Image& linked, const std::vector<Image>& compiled) {
  std::vector<CompiledKernel> rest = std::exchange(linked.kernels, {});
  std::map<std::string, bool> is_described;
  for (const CompiledKernel& kernel : rest) is_described[kernel.signature.symbol] = false;
  for (const Image& image : compiled) {
    for (const CompiledKernel& kernel : image.kernels) {
      const auto found = is_described.find(kernel.signature.symbol);
      if (found != is_described.end() && !std::exchange(found->second, true))
        linked.kernels.push_back(kernel);
    }
  }
  for (CompiledKernel& kernel : rest) {
    if (!is_described[kernel.signature.symbol]) linked.kernels.push_back(std::move(kernel));
  }
}

/// An instance's image has its own copy of every input's variables, and only PTX shows which.
void list_all_variables(CompiledKernel& kernel, const std::vector<Object>& objects) {
  for (const Object& object : objects) {
    if (!object.ptx().empty()) continue;
    refuse_instance(kernel.signature,
                    format("it would get its own copy of any variables in {}", object.name));
  }
  list_variables(kernel, merge_ptx(objects));
}

}  // namespace

struct Program::Inputs : ProgramParts {
  static std::unique_ptr<Inputs> of(Unit unit) {
    auto inputs = std::make_unique<Inputs>(Inputs{{unit.name(), {}, unit.options()}});
    inputs->all.emplace_back(std::move(unit));
    return inputs;
  }

  std::vector<const Unit*> units() const {
    std::vector<const Unit*> found;
    for (const Input& input : all) {
      if (const Unit* unit = std::get_if<Unit>(&input)) found.push_back(unit);
    }
    return found;
  }

  /// What the linker is given, where `compiled` has an image for each source.
  std::vector<Object> objects(const std::vector<Image>& compiled, const Target& target) const {
    std::vector<Object> found;
    auto image = compiled.begin();
    for (const Input& input : all) {
      const Unit* unit = std::get_if<Unit>(&input);
      found.push_back(unit != nullptr ? object_from(*unit, *image++)
                                      : prepare(std::get<Object>(input), options, target));
    }
    return found;
  }

  Image link(std::vector<Image> compiled, const Target& target) const {
    if (compiled.size() == 1 && !compiled[0].is_relocatable) return std::move(compiled[0]);
    Image linked = compiler::link(objects(compiled, target), options, target);
    describe_kernels(linked, compiled);
    std::vector<std::string> logs;
    for (const Image& image : compiled) {
      logs.push_back(image.log);
      for (const std::string& known : image.templates) {
        if (std::ranges::count(linked.templates, known) == 0) linked.templates.push_back(known);
      }
    }
    logs.push_back(linked.log);
    std::erase(logs, "");
    linked.log = join(logs, "\n");
    return linked;
  }

  /// An image of each source. That of `chosen` holds the instance `expression`.
  std::vector<Image> compile(const Target& target, const Unit* chosen = nullptr,
                             std::string_view expression = "") const {
    std::vector<Image> compiled;
    for (const Unit* unit : units()) {
      compiled.push_back(unit == chosen ? unit->instantiate(target, expression)
                                        : unit->compile(target));
    }
    return compiled;
  }

  /// The position among the sources of the first that declares a template, or else 0.
  std::size_t declarer_of(std::string_view expression, const Target& target) const {
    const std::vector<const Unit*> sources = units();
    const std::string_view wanted = trim(expression.substr(0, expression.find('<')));
    for (std::size_t i = 0; sources.size() > 1 && i < sources.size(); ++i) {
      if (std::ranges::count(sources[i]->compile(target).templates, wanted) != 0) return i;
    }
    return 0;
  }
};

Program::Program(std::unique_ptr<const Inputs> inputs) : inputs_(std::move(inputs)) {}

Program::~Program() = default;

std::shared_ptr<const Program> Program::from_text(std::string_view source, CompileOptions options) {
  if (options.name.empty()) options.name = "kernel.cu";
  return std::shared_ptr<const Program>(
      new Program(Inputs::of(Unit(source, "", std::move(options)))));
}

std::shared_ptr<const Program> Program::from_file(const Path& file, CompileOptions options) {
  if (options.name.empty()) options.name = text_of(file);
  Unit unit(read_input(file, most::source), folder_of(file), std::move(options));
  return std::shared_ptr<const Program>(new Program(Inputs::of(std::move(unit))));
}

std::shared_ptr<const Program> Program::from_inputs(std::vector<LinkInput> given,
                                                    const CompileOptions& options) {
  if (given.empty()) throw ArgumentError("There is nothing to link: give at least one input.");
  auto inputs = std::make_unique<Inputs>();
  inputs->name = options.name.empty() ? "the linked module" : printable_name(options.name);
  inputs->options = parse_options(options.options);
  std::vector<Object> objects;
  objects.reserve(given.size());
  for (const LinkInput& input : given) objects.push_back(read_object(input, objects.size() + 1));
  CompileOptions for_sources = options;
  // Code comes as LTO-IR so that it can be inlined into its callers.
  if (std::ranges::count(objects, Format::lto_ir, &Object::format) != 0)
    for_sources.options.emplace_back("-dlto");
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (objects[i].format == Format::source) {
      inputs->all.emplace_back(
          make_unit(objects[i].bytes, std::move(given[i]), i + 1, for_sources));
    } else {
      inputs->all.emplace_back(std::move(objects[i]));
    }
  }
  if (inputs->units().empty()) require_link_options(inputs->options);
  for (const Unit* unit : inputs->units())
    append(inputs->options.architectures, unit->options().architectures);
  return std::shared_ptr<const Program>(new Program(std::move(inputs)));
}

std::shared_ptr<const Program> Program::from_parts(ProgramParts parts) {
  return std::shared_ptr<const Program>(
      new Program(std::make_unique<Inputs>(Inputs{std::move(parts)})));
}

const ProgramParts& Program::parts() const { return *inputs_; }

const std::string& Program::name() const { return inputs_->name; }

bool Program::has_source() const { return !inputs_->units().empty(); }

std::string Program::whole_text() const { return inputs_->units().at(0)->whole_text(); }

Image Program::compile(const Target& target) const {
  return inputs_->link(inputs_->compile(target), target);
}

Image Program::compile_for_later(const Target& target) const {
  const Unit* const unit = std::get_if<Unit>(&inputs_->all.front());
  const bool is_a_part =
      inputs_->all.size() == 1 && unit != nullptr && unit->options().is_relocatable;
  return is_a_part ? unit->compile(target) : compile(target);
}

Image Program::instantiate(const Target& target, std::string_view expression) const {
  require_plausible(expression, "kernel");
  const std::size_t position = inputs_->declarer_of(expression, target);
  const Unit* const chosen = inputs_->units().at(position);
  std::vector<Image> compiled = inputs_->compile(target, chosen, expression);
  CompiledKernel kernel = compiled[position].kernels.at(0);
  if (inputs_->all.size() > 1) list_all_variables(kernel, inputs_->objects(compiled, target));
  Image image = inputs_->link(std::move(compiled), target);
  image.kernels = {std::move(kernel)};
  return image;
}

Variable Program::describe_variable(const Target& target, std::string_view name) const {
  require_plausible(name, "variable");
  std::optional<Variable> declared;
  for (const Unit* unit : inputs_->units()) {
    const auto variable = unit->describe_variable(target, name);
    if (variable && variable->dtype.size != 0) return *variable;
    if (variable) declared = variable;  // Another source may complete its type.
  }
  if (declared) return *declared;
  if (inputs_->units().size() < inputs_->all.size()) return {variable_symbol(name), {}, {}};
  fail<ArgumentError>("{} has no __device__ or __constant__ variable {:?}.", inputs_->name, name);
}

}  // namespace cukiln::compiler
