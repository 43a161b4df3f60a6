#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/schema.hpp"

namespace cukiln::operators {

/// A kernel's parameter, as far as a launch needs to know it.
struct Parameter {
  enum class Kind : std::uint8_t { pointer, number, walk };

  Kind kind;
  std::string name;
  std::uint32_t alignment = 1;  ///< A pointer's.
  DType dtype = {};             ///< A number's.
};

/// An operator's kernel for one dtype.
struct Code {
  DType variable;
  int capability = 0;
  std::string symbol;
  std::vector<Parameter> parameters;
  std::uint32_t threads = 0;  ///< In a block of an elementwise kernel.
  std::string image;          ///< PTX, or a cubin if it was compiled for a device at hand.
};

/// Throws ArgumentError unless the rules fill each parameter, and each output is passed.
void require_fit(const Schema& schema, const Code& code);

/// The dtype of the input or output that a pointer stands for.
DType pointee(const Schema& schema, Schema::Meaning meaning, DType variable);

}  // namespace cukiln::operators
