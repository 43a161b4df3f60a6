#include "ptx/parser.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "ptx/literals.hpp"
#include "ptx/operands.hpp"
#include "ptx/variables.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

using Kind = Operand::Kind;

Operand reference(Kind kind, std::size_t index) {
  return {.kind = kind, .index = static_cast<std::uint32_t>(index)};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Module parse() && {
    lexer_.expect(".version");
    lexer_.expect(Token::Kind::number, "a version");
    while (!lexer_.at(Token::Kind::end)) module_statement();
    resolve_module_names();
    return std::move(module_);
  }

 private:
  /// File, line and column.
  using Position = std::array<std::uint32_t, 3>;

  void module_statement() {
    const std::uint32_t line = lexer_.peek().line;
    if (lexer_.accept(".target")) {
      module_.target = lexer_.expect(Token::Kind::name, "a target");
      while (lexer_.accept(",")) lexer_.expect(Token::Kind::name, "a target option");
    } else if (lexer_.accept(".address_size")) {
      if (count() != 64) reject(line, "only 64-bit addresses are supported");
    } else if (lexer_.accept(".section")) {
      skip_past("}");
    } else if (lexer_.accept(".alias")) {
      const std::string_view alias = lexer_.expect(Token::Kind::name, "a name");
      lexer_.expect(",");
      const auto original = symbols_.find(lexer_.expect(Token::Kind::name, "a name"));
      if (original == symbols_.end()) reject(line, "an alias names nothing that is declared");
      symbols_[alias] = Operand(original->second);
      lexer_.expect(";");
    } else if (!annotation()) {
      module_declaration();
    }
  }

  /// Parses a directive that may stand anywhere, if there is one.
  bool annotation() {
    if (lexer_.accept(".file")) {
      const std::uint32_t number = count();
      module_.files[number] = string_value(lexer_.expect(Token::Kind::string, "a file name"));
      while (lexer_.accept(",")) count();
    } else if (lexer_.accept(".loc")) {
      location();
    } else if (lexer_.accept(".pragma")) {
      skip_past(";");
    } else {
      return false;
    }
    return true;
  }

  void location() {
    const Position here{count(), count(), count()};
    origin_ = {{here[0], here[1]}, {}};
    if (lexer_.accept(",")) {
      skip_past("inlined_at");
      const Position call{count(), count(), count()};
      origin_.inlined_at = module_.inlined_calls.size();
      module_.inlined_calls.push_back({{call[0], call[1]}, inlined_at_[call]});
    }
    inlined_at_[here] = origin_.inlined_at;
  }

  void module_declaration() {
    const bool is_extern = linkage();
    if (lexer_.at(".entry") || lexer_.at(".func")) return function();
    const std::optional<Space> space = state_space();
    if (!space || space == Space::parameter || space == Space::local) {
      lexer_.expected("a kernel, a function or a variable");
    }
    const Specifiers specifiers = parse_specifiers(lexer_);
    do {
      const Token name = lexer_.peek();
      Variable variable = parse_variable(lexer_, nullptr, *space, specifiers);
      variable.is_extern = is_extern;
      variable.is_at_module_scope = true;
      define(name, Kind::module_variable, module_.variables, std::move(variable),
             [](const Variable& candidate) { return !candidate.is_extern; });
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  /// Enters a function or variable, which may be declared many times but defined only once.
  template <class Item, class IsDefinition>
  void define(const Token& name, Kind kind, std::vector<Item>& items, Item item,
              IsDefinition is_definition) {
    const auto [symbol, is_new] = symbols_.emplace(name.text, reference(kind, items.size()));
    if (is_new) return items.push_back(std::move(item));
    if (symbol->second.kind != kind ||
        (is_definition(item) && is_definition(items[symbol->second.index]))) {
      reject(name.line, format("'{}' is defined twice", name.text));
    }
    if (is_definition(item)) items[symbol->second.index] = std::move(item);
  }

  void function() {
    Function function;
    Scopes scopes(function);
    function.input = lexer_.input();
    function.line = lexer_.peek().line;
    function.is_kernel = lexer_.next().text == ".entry";
    if (!function.is_kernel) function.result_count = parameters(function, scopes);
    const Token name = lexer_.peek();
    function.name = lexer_.expect(Token::Kind::name, "a name");
    function.parameter_count = parameters(function, scopes);
    function_directives(function);
    function.is_defined = !lexer_.accept(";");
    if (function.is_defined) {
      origin_ = {};
      block(function, scopes, 0);
    }
    define(name, Kind::function, module_.functions, std::move(function),
           [](const Function& candidate) { return candidate.is_defined; });
  }

  std::uint32_t parameters(Function& function, Scopes& scopes) {
    if (!lexer_.accept("(") || lexer_.accept(")")) return 0;
    const std::size_t first = function.variables.size();
    do {
      const bool in_register = !function.is_kernel && lexer_.accept(".reg");
      if (!in_register) lexer_.expect(".param");
      const Specifiers specifiers = parse_specifiers(lexer_);
      const Token name = lexer_.peek();
      Variable variable = parse_variable(lexer_, nullptr, Space::parameter, specifiers);
      if (in_register) {
        scopes.declare_registers(name, std::nullopt, specifiers.type, specifiers.width);
        variable.reg = scopes.find(name.text);
      } else {
        scopes.declare(name, reference(Kind::variable, function.variables.size()));
      }
      function.variables.push_back(std::move(variable));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return function.variables.size() - first;
  }

  /// Performance-tuning directives (ISA 11.4), of which only the block size changes behaviour.
  void function_directives(Function& function) {
    while (lexer_.at(Token::Kind::directive)) {
      if (annotation()) continue;
      const std::string_view directive = lexer_.next().text;
      if (!lexer_.at(Token::Kind::number)) continue;
      std::uint64_t product = 1;
      do {
        product = std::min<std::uint64_t>(product * count(), UINT32_MAX);
      } while (lexer_.accept(","));
      if (directive == ".maxntid" || directive == ".reqntid") function.max_threads = product;
    }
  }

  void block(Function& function, Scopes& scopes, unsigned depth) {
    if (depth > max_nesting)
      reject(lexer_.peek().line, format("scopes nest too deeply: the limit is {}", max_nesting));
    lexer_.expect("{");
    scopes.open();
    while (!lexer_.accept("}")) {
      if (lexer_.at("{")) {
        block(function, scopes, depth + 1);
      } else if (lexer_.accept(".reg")) {
        registers(scopes);
      } else if (!lexer_.at(Token::Kind::directive)) {
        if (!lexer_.accept(";")) label_or_instruction(function, scopes);
      } else if (!annotation()) {
        variables(function, scopes);
      }
    }
    scopes.close();
  }

  void registers(Scopes& scopes) {
    const Specifiers specifiers = parse_specifiers(lexer_);
    do {
      const Token name = lexer_.peek();
      lexer_.expect(Token::Kind::name, "a name");
      std::optional<std::uint64_t> range;
      if (lexer_.accept("<")) {
        range = count();
        lexer_.expect(">");
      }
      scopes.declare_registers(name, range, specifiers.type, specifiers.width);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void variables(Function& function, Scopes& scopes) {
    const bool is_extern = linkage();
    const std::optional<Space> space = state_space();
    if (!space) lexer_.expected("a declaration or an instruction");
    const bool per_call = space == Space::local || space == Space::parameter;
    std::vector<Variable>& owner = per_call ? function.variables : module_.variables;
    const Specifiers specifiers = parse_specifiers(lexer_);
    do {
      const Kind kind = per_call ? Kind::variable : Kind::module_variable;
      scopes.declare(lexer_.peek(), reference(kind, owner.size()));
      owner.push_back(parse_variable(lexer_, &scopes, *space, specifiers));
      owner.back().is_extern = is_extern;
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void label_or_instruction(Function& function, Scopes& scopes) {
    Instruction instruction;
    if (lexer_.accept("@")) instruction.guard = parse_operand(lexer_, &scopes);
    const Token name = lexer_.peek();
    lexer_.expect(Token::Kind::name, "an instruction");
    if (!instruction.guard && lexer_.accept(":")) return scopes.declare(name, labelled(function));

    instruction.spelling = instruction.opcode = name.text;
    instruction.line = name.line;
    instruction.origin = origin_;
    while (lexer_.at(Token::Kind::directive)) {
      const std::string_view suffix = lexer_.next().text;
      instruction.spelling += suffix;
      if (suffix == ".b128") {  // As Scopes declares such a register.
        instruction.modifiers.emplace_back("v2");
        instruction.types.push_back(b64);
      } else if (const std::optional<Type> type = type_named(suffix.substr(1))) {
        instruction.types.push_back(*type);
      } else {
        instruction.modifiers.emplace_back(suffix.substr(1));
      }
    }
    if (!lexer_.at(";")) {
      do {
        instruction.operands.push_back(parse_operand(lexer_, &scopes, name.text == "call"));
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    function.instructions.push_back(std::move(instruction));
  }

  /// What the label just read stands for (ISA 11.3).
  Operand labelled(Function& function) {
    if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) {
      skip_past(";");
      return {.kind = Kind::prototype};
    }
    if (!lexer_.accept(".branchtargets")) {
      return reference(Kind::label, function.instructions.size());
    }
    std::vector<Operand>& labels = function.label_lists.emplace_back();
    do {
      labels.push_back(parse_operand(lexer_, nullptr));
    } while (lexer_.accept(","));
    lexer_.expect(";");
    return reference(Kind::label_list, function.label_lists.size() - 1);
  }

  /// Skips linking directives, and tells whether `.extern` was among them.
  bool linkage() {
    const bool is_extern = lexer_.accept(".extern");
    for (const char* directive : {".visible", ".weak", ".common"}) lexer_.accept(directive);
    return is_extern;
  }

  std::optional<Space> state_space() {
    if (!lexer_.at(Token::Kind::directive)) return std::nullopt;
    const std::optional<Space> space = space_named(lexer_.peek().text.substr(1));
    if (space) lexer_.next();
    return space;
  }

  std::uint32_t count() { return parse_integer(lexer_, UINT32_MAX); }

  void skip_past(std::string_view text) {
    while (!lexer_.at(text) && !lexer_.at(Token::Kind::end)) lexer_.next();
    lexer_.expect(text);
  }

  void resolve_module_names() {
    for (Variable& variable : module_.variables) {
      for (Initializer& element : variable.initializers) resolve(element.value, variable.line);
    }
    for (Function& function : module_.functions) {
      for (Instruction& instruction : function.instructions) {
        if (instruction.guard) resolve(*instruction.guard, instruction.line);
        for (Operand& operand : instruction.operands) resolve(operand, instruction.line);
      }
      for (std::vector<Operand>& labels : function.label_lists) {
        for (Operand& label : labels) resolve(label, function.line);
      }
    }
  }

  void resolve(Operand& operand, std::uint32_t line) const {
    for (Operand& element : operand.elements) resolve(element, line);
    if (operand.kind != Kind::unresolved) return;
    if (const auto symbol = symbols_.find(operand.name); symbol != symbols_.end()) {
      operand.kind = symbol->second.kind;
      operand.index = symbol->second.index;
    } else if (operand.name.starts_with('%')) {
      operand.kind = Kind::special;
    } else {
      reject(line, format("'{}' is not declared", operand.name));
    }
  }

  Lexer lexer_;
  Module module_;
  std::unordered_map<std::string_view, Operand> symbols_;
  std::map<Position, std::optional<std::uint32_t>> inlined_at_;
  Origin origin_;
};

}  // namespace

Module parse(std::string_view text) { return Parser(text).parse(); }

}  // namespace cukiln::ptx
