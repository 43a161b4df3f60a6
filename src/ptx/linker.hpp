#pragma once

// Links PTX with PTX and gives PTX, which NVIDIA's linkers cannot.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::ptx {

struct LinkInput {
  std::string_view name;  ///< For messages. One line.
  std::string_view text;
};

/// A symbol that an input needs and no input defines.
struct Undefined {
  std::string symbol;
  std::string input;
};

/// A symbol that an input declares otherwise than it is defined.
struct Mismatch {
  std::string symbol;
  std::string declaring_input, declared_as;
  std::string defining_input, defined_as;
};

struct Linked {
  /// For `parse`, which unlike NVIDIA's assembler lets a name be used before it is declared. Lines
  /// are still counted by input.
  std::string text;
  /// Those that a kernel or a variable can reach, system calls too. They stay external.
  std::vector<Undefined> undefined;
};

/// A `.visible` definition overrides a `.common` one, and that a `.weak` one. Among equals the
/// first is taken, or the largest if they are `.common`. Private names that clash are changed.
/// Throws CompileError, naming the input, if one is malformed.
Linked link(std::span<const LinkInput> inputs);

/// Unlike `link`, this parses its inputs, and so takes only what the CPU device can load.
std::vector<Mismatch> find_mismatches(std::span<const LinkInput> inputs);

/// A private name as it was before `link` changed it.
std::string_view original_name(std::string_view symbol);

/// Whether a driver provides the function (PTX Interoperability Guide, "System Calls").
bool is_system_call(std::string_view symbol);

/// Whether it is named like a function of the CUDA device runtime, which launches kernels.
bool is_device_runtime(std::string_view symbol);

}  // namespace cukiln::ptx
