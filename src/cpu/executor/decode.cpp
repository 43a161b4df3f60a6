#include "cpu/executor/decode.hpp"

#include <algorithm>

#include "cpu/executor/decoder.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using Kind = ptx::Operand::Kind;

/// Calls `visit(instruction, operand)` for each operand of a function, nested ones too.
template <class Visit>
void visit_operands(const ptx::Function& function, Visit visit) {
  const auto descend = [&](auto& self, const ptx::Instruction& instruction,
                           const std::vector<ptx::Operand>& operands) -> void {
    for (const ptx::Operand& operand : operands) {
      visit(instruction, operand);
      self(self, instruction, operand.elements);
    }
  };
  for (const ptx::Instruction& instruction : function.instructions) {
    descend(descend, instruction, instruction.operands);
  }
}

/// The functions that a call through a pointer may reach, whichever kernel made the pointer.
std::vector<U32> address_taken_functions(const ptx::Module& module) {
  std::vector<U32> taken;
  for (const ptx::Variable& variable : module.variables) {
    for (const ptx::Initializer& element : variable.initializers) {
      if (element.value.kind == Kind::function) taken.push_back(element.value.index);
    }
  }
  for (const ptx::Function& function : module.functions) {
    visit_operands(function, [&](const ptx::Instruction& instruction, const ptx::Operand& operand) {
      if (operand.kind == Kind::function && instruction.opcode != "call") {
        taken.push_back(operand.index);
      }
    });
  }
  return taken;
}

bool is_indirect_call(const ptx::Instruction& instruction) {
  const auto is_function = [](const ptx::Operand& operand) {
    return operand.kind == Kind::function;
  };
  return instruction.opcode == "call" && std::ranges::none_of(instruction.operands, is_function);
}

/// The kernel and the functions that it can call, the deepest first. That order gives a callee the
/// lower program counters, so lanes that skip a call wait for those that make it.
std::vector<U32> reachable_functions(const ptx::Module& module, U32 kernel) {
  std::vector<U32> order{kernel};
  std::vector<bool> seen(module.functions.size());
  const auto reach = [&](U32 index) {
    const ptx::Function& function = module.functions[index];
    if (!seen[index] && function.is_defined && !function.is_kernel) order.push_back(index);
    seen[index] = true;
  };
  bool calls_pointers = false;
  for (std::size_t next = 0; next != order.size();) {
    const ptx::Function& function = module.functions[order[next++]];
    visit_operands(function, [&](const ptx::Instruction& instruction, const ptx::Operand& operand) {
      if (operand.kind == Kind::function && instruction.opcode == "call") reach(operand.index);
    });
    if (!calls_pointers && std::ranges::any_of(function.instructions, is_indirect_call)) {
      calls_pointers = true;
      std::ranges::for_each(address_taken_functions(module), reach);
    }
  }
  std::ranges::reverse(order);
  return order;
}

void lay_out_parameters(Program& program, const ptx::Function& kernel) {
  U64 end = 0;
  for (const ptx::Variable& parameter : std::span(kernel.variables).first(kernel.parameter_count)) {
    const U64 offset = align_up(end, parameter.alignment);
    program.parameters.push_back({offset, parameter.size});
    end = offset + parameter.size;
    if (end > max_parameter_bytes) {
      ptx::reject(parameter.line, format("the parameters of kernel {} take more than {} bytes",
                                         kernel.name, max_parameter_bytes));
    }
  }
  program.parameter_bytes = end;
}

/// Gives each shared variable that `functions` use a window. All `.extern` ones are the same
/// dynamic memory.
void lay_out_shared_memory(Program& program, const std::vector<U32>& functions,
                           VariableAddresses& addresses) {
  const ptx::Module& module = *program.module;
  std::vector<bool> used(module.variables.size());
  for (const U32 function : functions) {
    visit_operands(module.functions[function], [&](const auto&, const ptx::Operand& operand) {
      if (operand.kind == Kind::module_variable) used[operand.index] = true;
    });
  }

  const std::string& kernel = module.functions[program.kernel].name;
  std::vector<SharedVariable>& windows = program.shared_variables;
  windows.push_back({"", reserved_shared_bytes});
  std::optional<U32> dynamic;
  for (U32 index = 0; index < used.size(); ++index) {
    const ptx::Variable& variable = module.variables[index];
    if (!used[index] || variable.space != Space::shared) continue;
    addresses[index] = variable.is_extern && dynamic ? *dynamic : shared_address(windows.size());
    if (addresses[index] == dynamic) continue;
    if (variable.is_extern) {
      dynamic = addresses[index];
    } else {
      const U64 end = align_up(program.static_shared_bytes, variable.alignment) + variable.size;
      if (end > max_shared_bytes) {
        ptx::reject(variable.line, format("kernel {} uses more than {} bytes of shared memory",
                                          kernel, max_shared_bytes));
      }
      program.static_shared_bytes = end;
    }
    windows.push_back({variable.name, static_cast<U32>(variable.size), variable.is_extern});
    if (windows.size() == max_shared_windows) {
      ptx::reject(variable.line, format("kernel {} has too many shared variables", kernel));
    }
  }
}

}  // namespace

Program decode_kernel(const ptx::Module& module, const Globals& globals, U32 kernel) {
  Program program;
  program.module = &module;
  program.kernel = kernel;
  lay_out_parameters(program, module.functions[kernel]);

  const std::vector<U32> functions = reachable_functions(module, kernel);
  VariableAddresses addresses(module.variables.size());
  for (U32 index = 0; index < addresses.size(); ++index) {
    if (globals.region(index)) addresses[index] = globals.region(index)->address;
  }
  lay_out_shared_memory(program, functions, addresses);

  SlotAllocator slots(program);
  for (const U32 function : functions) {
    program.routines[function] = Decoder(program, slots, addresses, function).decode();
  }
  program.blocks_may_communicate = std::ranges::any_of(program.ops, [](const Op& op) {
    return op.strength != Strength::weak && op.space != Space::shared;
  });
  return program;
}

}  // namespace cukiln::cpu
