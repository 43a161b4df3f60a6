#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/array.hpp"
#include "cukiln/compile_options.hpp"
#include "cukiln/kernel.hpp"
#include "cukiln/link_input.hpp"

namespace cukiln {

namespace detail {
class ModuleState;
}

/// Kernels and their variables. It is built for the device that is current when it is made, and for
/// any other where it is first used. Copies refer to the same module.
class CUKILN_API Module {
 public:
  explicit Module(std::shared_ptr<detail::ModuleState> state) : state_(std::move(state)) {}

  /// A kernel by its name in the source. "ns::fill<float>" instantiates a template, and
  /// "scale(float*, int)" picks an overload.
  Kernel operator[](std::string_view name) const;

  /// The kernels that the source defines, without the templates that are instantiated on request.
  std::vector<Kernel> kernels() const;

  /// The names of the kernel templates that the source declares.
  const std::vector<std::string>& templates() const;

  /// An array over a `__device__` or `__constant__` variable on the current device. It has the
  /// declared type, or bytes in a loaded image, unless `dtype` says how to read it.
  Array variable(std::string_view name, std::optional<DType> dtype = {}) const;

  /// The compiler's warnings.
  const std::string& log() const;

  detail::ModuleState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::ModuleState> state_;
};

/// Compiles CUDA C++, or takes the result from the disk cache. Throws CompileError.
CUKILN_API Module compile(std::string_view source, CompileOptions options = {});

/// Compiles a file. Headers beside it are found.
CUKILN_API Module compile_file(const std::filesystem::path& file, CompileOptions options = {});

/// Compiles what is source and links everything, with libdevice and the device runtime where they
/// are called, or takes the result from the disk cache. `options.name` names the module. Throws
/// CompileError.
CUKILN_API Module link(std::vector<LinkInput> inputs, const CompileOptions& options = {});

/// Loads PTX, a cubin or a fatbin from a file.
CUKILN_API Module load(const std::filesystem::path& file);

/// Loads PTX, a cubin or a fatbin from memory.
CUKILN_API Module load(std::span<const std::byte> image);

}  // namespace cukiln
