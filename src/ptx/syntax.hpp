#pragma once

// The syntax tree of a PTX module. Names are resolved, so nested scopes are gone.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ptx/types.hpp"

namespace cukiln::ptx {

struct Operand {
  enum class Kind : std::uint8_t {
    sink,             ///< `_`
    integer,          ///< `value`
    float32,          ///< `value` holds the bits.
    float64,          ///< `value` holds the bits.
    reg,              ///< `index` into Function::registers, and in `name` any selector (`.b0`)
    special,          ///< `name`, such as `%tid.x`
    variable,         ///< `index` into Function::variables, plus `value` bytes
    module_variable,  ///< `index` into Module::variables, plus `value` bytes
    function,         ///< `index` into Module::functions
    label,            ///< `index` into Function::instructions
    label_list,       ///< `index` into Function::label_lists
    prototype,        ///< Names a `.callprototype` or `.calltargets`.
    address,          ///< `[elements[0] + value]`; texture coordinates follow the base.
    vector,           ///< `{elements}`
    list,             ///< `(elements)`
    pair,             ///< `elements[0] | elements[1]`
    unresolved,       ///< `name`; only while parsing.
  };

  Kind kind = Kind::sink;
  bool negated = false;
  bool is_unsigned = false;  ///< Of an integer, for the constant expressions that it is part of.
  std::uint32_t index = 0;
  std::uint64_t value = 0;
  std::string name{};
  std::vector<Operand> elements{};
};

/// A place in the source that the PTX was compiled from. Line 0 means unknown.
struct Location {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

struct Origin {
  Location location;
  std::optional<std::uint32_t> inlined_at;  ///< Indexes Module::inlined_calls.
};

struct Instruction {
  std::string spelling;  ///< As in `ld.global.f32`.
  std::string opcode;
  std::vector<Type> types;
  std::vector<std::string> modifiers;  ///< The suffixes that are not types, without their dots.
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  std::uint32_t line = 0;
  Origin origin;
};

/// One element of a variable's initial value.
struct Initializer {
  std::uint64_t offset = 0;
  Operand value;
  bool generic = false;
  std::uint64_t mask = 0;  ///< If not 0, selects the byte of the value that is meant (ISA 5.4.4).
};

struct Variable {
  std::string name;
  Space space = Space::global;
  Type type;
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  bool is_extern = false;
  bool is_at_module_scope = false;
  std::vector<Initializer> initializers;
  std::optional<Operand> reg;  ///< For a parameter declared `.reg`, the register that holds it.
  std::uint32_t line = 0;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool is_defined = false;
  std::uint32_t result_count = 0;
  std::uint32_t parameter_count = 0;
  std::optional<std::uint64_t> max_threads;  ///< From `.maxntid` or `.reqntid`.
  std::vector<Variable> variables;           ///< Results, then parameters, then the body's own.
  std::vector<Type> registers;               ///< Only those that are used.
  std::vector<std::vector<Operand>> label_lists;
  std::vector<Instruction> instructions;
  std::string input;  ///< What it was linked from, if it was. Its lines are counted there.
  std::uint32_t line = 0;
};

struct Module {
  std::string target;
  std::vector<Variable> variables;  ///< Also the `.global` and `.const` ones of function bodies.
  std::vector<Function> functions;
  std::map<std::uint32_t, std::string> files;
  std::vector<Origin> inlined_calls;  ///< Each after the one that it is inlined at.
};

/// Throws CompileError for a line of PTX.
[[noreturn]] void reject(std::uint32_t line, std::string_view problem);

}  // namespace cukiln::ptx
