#include "runtime/module_form.hpp"

#include <charconv>

#include "compiler/archive.hpp"
#include "compiler/program_parts.hpp"
#include "compiler/source_text.hpp"
#include "cukiln/error.hpp"
#include "runtime/module_state.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"

namespace cukiln::detail {
namespace {

using compiler::Is;
using compiler::Object;
using compiler::Options;
using compiler::Parameter;
using compiler::Program;
using compiler::ProgramParts;
using compiler::SourceFile;
using compiler::Sources;
using compiler::Unit;

// What is stored of each struct, in order, for both a FormWriter and a FormReader.
void visit(auto& form, Is<Options> auto& options) {
  form(options.for_nvrtc, options.architectures, options.is_relocatable, options.optimizes_at_link,
       options.refuses_warnings, options.follows_nvcc, options.prefers_extern_c,
       options.consults_assembler);
}
void visit(auto& form, Is<SourceFile> auto& file) { form(file.name, file.display_name, file.text); }
void visit(auto& form, Is<Sources> auto& sources) {
  form(sources.main, sources.headers, sources.pre_includes, sources.originals,
       sources.includes_others, sources.has_computed_include);
}
void visit(auto& form, Is<Parameter> auto& parameter) {
  form(parameter.name, parameter.type.spelling);
}

struct FormWriter {
  void operator()(const auto&... values) { (put(values), ...); }

  Form form;

 private:
  void put(const std::string& text) { form.push_back(text); }
  void put(const char* text) { form.emplace_back(text); }
  void put(bool flag) { put(flag ? "yes" : "no"); }
  void put(std::size_t count) { put(std::to_string(count)); }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  void put(const auto& value) { visit(*this, value); }
};

class FormReader {
 public:
  explicit FormReader(std::span<const std::string> form) : rest_(form) {}

  void operator()(auto&... values) { (get(values), ...); }

  template <class T = std::string>
  T next() {
    T value{};
    get(value);
    return value;
  }

  /// Whether the next word is `word`, and not `other`.
  bool next_is(std::string_view word, std::string_view other) {
    const std::string found = next();
    if (found != word && found != other) refuse(format("it lacks {:?} or {:?}", word, other));
    return found == word;
  }

  void require_end() const {
    if (!rest_.empty()) refuse("it goes on after its end");
  }

  [[noreturn]] static void refuse(std::string_view why) { throw ArgumentError(std::string(why)); }

 private:
  void get(std::string& text) {
    if (rest_.empty()) refuse("it ends early");
    text = rest_.front();
    rest_ = rest_.subspan(1);
  }
  void get(bool& flag) { flag = next_is("yes", "no"); }
  void get(std::size_t& count) {
    const std::string digits = next();
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, count);
    if (error != std::errc() || end != last || count > rest_.size()) refuse("a count is wrong");
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(next<std::size_t>());
    for (T& item : items) get(item);
  }
  void get(auto& value) { visit(*this, value); }

  std::span<const std::string> rest_;
};

void require_known_headers(const Unit& unit) {
  if (unit.sources().folders_for_nvrtc.empty()) return;
  fail<ArgumentError>(
      "{} has an #include of a macro, or an #include_next, so the files that it reads are unknown "
      "and cannot go with it. Name each header in its #include, or give them all as text in "
      "`headers`.",
      unit.name());
}

void write_parts(FormWriter& write, const ProgramParts& parts) {
  write(parts.options, parts.all.size());
  for (const auto& input : parts.all) {
    if (const Unit* unit = std::get_if<Unit>(&input)) {
      require_known_headers(*unit);
      write("source", unit->options(), unit->sources());
    } else {
      write("object", std::get<Object>(input).name, std::get<Object>(input).bytes);
    }
  }
}

ProgramParts read_parts(FormReader& read, std::string name) {
  ProgramParts parts{std::move(name), {}, read.next<Options>()};
  for (auto left = read.next<std::size_t>(); left != 0; --left) {
    if (read.next_is("source", "object")) {
      auto options = read.next<Options>();
      parts.all.emplace_back(Unit(std::move(options), read.next<Sources>()));
    } else {
      std::string label = compiler::printable_name(read.next());
      Object object = compiler::identify(std::move(label), read.next());
      if (object.format == compiler::Format::source) FormReader::refuse("an object is no object");
      parts.all.emplace_back(std::move(object));
    }
  }
  if (parts.all.empty()) FormReader::refuse("it has no inputs");
  return parts;
}

}  // namespace

Form form_of(const Module& module) {
  const ModuleState& state = module.state();
  FormWriter write;
  if (state.program() != nullptr) {
    write(state.name, "program");
    write_parts(write, state.program()->parts());
  } else {
    write(state.name, "image", state.ready_made());
  }
  return std::move(write.form);
}

Module module_from(std::span<const std::string> form) {
  FormReader read(form);
  std::string name = compiler::printable_name(read.next());
  auto state =
      read.next_is("program", "image")
          ? std::make_shared<ModuleState>(Program::from_parts(read_parts(read, std::move(name))))
          : std::make_shared<ModuleState>(read.next(), std::move(name));
  read.require_end();
  return Module(std::move(state));
}

Form form_of(const Kernel& kernel) {
  if (kernel.state().variant.program) {
    fail<ArgumentError>("{} has macros that were tuned for one device.", kernel.name());
  }
  const compiler::Signature& signature = kernel.state().signature;
  FormWriter write;
  write(kernel.state().expression, signature.name, signature.symbol,
        signature.parameters.has_value());
  if (signature.parameters) write(*signature.parameters);
  return std::move(write.form);
}

Kernel kernel_from(std::span<const std::string> form, const Module& module) {
  FormReader read(form);
  std::string expression;
  compiler::Signature signature;
  read(expression, signature.name, signature.symbol);
  if (read.next<bool>()) read(signature.parameters.emplace());
  const Program* const program = module.state().program();
  read.require_end();
  if (!expression.empty() && (program == nullptr || !program->has_source())) {
    FormReader::refuse("it instantiates a template of a module with no source");
  }
  KernelState& kernel = module.state().expect_kernel(std::move(signature), expression);
  return Kernel({std::make_shared<Module>(module), &kernel});
}

LinkInput read_with_headers(const std::filesystem::path& file) {
  const auto program = Program::from_inputs({LinkInput(file)}, {});
  const auto& input = program->parts().all.front();
  CompileOptions options{.name = text_of(file)};
  if (const Object* object = std::get_if<Object>(&input)) return {object->bytes, options};
  const Unit& unit = std::get<Unit>(input);
  require_known_headers(unit);
  for (const SourceFile& header : unit.sources().headers)
    options.headers[header.name] = header.text;
  return {unit.sources().main.text, options};
}

}  // namespace cukiln::detail
