#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/types.hpp"
#include "cukiln/compile_options.hpp"
#include "cukiln/link_input.hpp"

namespace cukiln::compiler {

/// What a device runs.
struct Target {
  int capability = 0;      ///< 90 for 9.0.
  bool ptx_only = false;   ///< It takes no machine code.
  bool line_info = false;  ///< It reports faults by source line.
  bool debug = false;      ///< It needs unoptimised code, in which no lines or accesses are merged.
  bool is_cpu = false;     ///< It has system calls of its own, which `__CUKILN_CPU__` announces.
};

struct CompiledKernel {
  Signature signature;
  /// Symbols of the `__device__` and `__constant__` variables that it may touch, leaving out the
  /// compiler's own and those initialised with addresses. Filled in for an instantiation only.
  std::vector<std::string> variables_read;
  std::vector<std::string> variables_written;  ///< Those of them that are not `__constant__`.
};

struct Image {
  std::string code;                     ///< A cubin, or PTX.
  std::string log;                      ///< Warnings.
  std::vector<CompiledKernel> kernels;  ///< In source order where that is known.
  std::vector<std::string> templates;   ///< Names of kernel templates that the source declares.
  /// Symbols that several inputs of a link define, some of them privately.
  std::vector<std::string> ambiguous = {};
  bool is_relocatable = false;  ///< It has yet to be linked.
  std::string made_from = {};   ///< The PTX of a relocatable image that is not PTX itself.
};

struct ProgramParts;

/// A source, or the inputs of a link, with the options and the text of the user's headers as they
/// were when it was made: what is compiled from it later agrees with what was compiled first. Safe
/// to share by threads.
class Program {
 public:
  static std::shared_ptr<const Program> from_text(std::string_view source, CompileOptions options);
  static std::shared_ptr<const Program> from_file(const std::filesystem::path& file,
                                                  CompileOptions options);
  static std::shared_ptr<const Program> from_inputs(std::vector<LinkInput> given,
                                                    const CompileOptions& options);
  static std::shared_ptr<const Program> from_parts(ProgramParts parts);
  ~Program();

  const ProgramParts& parts() const;

  /// The file name that messages show.
  const std::string& name() const;

  /// Whether any of it is CUDA C++, which `instantiate` needs.
  bool has_source() const;

  /// Its first source as one text, with the user's headers and macros in it.
  std::string whole_text() const;

  /// Every kernel that it defines.
  Image compile(const Target& target) const;

  /// As `compile`, but a lone source with -rdc=true is left for a later link.
  Image compile_for_later(const Target& target) const;

  /// An image whose only listed kernel is `expression`, such as "ns::fill<float>".
  Image instantiate(const Target& target, std::string_view expression) const;

  /// A variable of the image that `compile` gives, with a dtype of size 0 if no source
  /// declares it. Throws ArgumentError if there can be none.
  Variable describe_variable(const Target& target, std::string_view name) const;

 private:
  struct Inputs;
  explicit Program(std::unique_ptr<const Inputs> inputs);

  std::unique_ptr<const Inputs> inputs_;
};

/// For the end of the process, when the compilers' static objects are about to be destroyed. Waits
/// for compiles in flight; one that another thread starts later never returns.
void stop_compiling_on_other_threads();

}  // namespace cukiln::compiler
