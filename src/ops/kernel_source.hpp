#pragma once

#include "compiler/compiler.hpp"
#include "ops/code.hpp"

namespace cukiln::operators {

/// An operator's CUDA C++, with its headers as they were when it was defined.
class KernelSource {
 public:
  /// `schema` must outlive it.
  KernelSource(const OpDefinition& definition, const Schema& schema);

  /// Throws CompileError, or ArgumentError if the kernel's parameters do not suit the rules.
  Code compile(DType variable, const compiler::Target& target) const;

  /// As PTX for the oldest GPU that it is meant for.
  Code compile_portably(DType variable) const;

 private:
  std::string choose_kernel(const compiler::Image& whole) const;
  std::pair<std::string, compiler::Signature> build(DType variable,
                                                    const compiler::Target& target) const;
  Parameter describe(const compiler::Parameter& parameter, DType variable) const;

  const Schema& schema_;
  std::string kernel_;
  int capability_;
  std::shared_ptr<const compiler::Program> program_;
};

}  // namespace cukiln::operators
