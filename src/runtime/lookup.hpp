#pragma once

// Finding a kernel in an image by the name that a user gives.

#include <map>
#include <optional>
#include <string_view>

#include "compiler/compiler.hpp"

namespace cukiln::detail {

/// An image's kernels by their exact names and symbols, so that finding each of many takes no
/// search.
class KernelIndex {
 public:
  KernelIndex() = default;
  explicit KernelIndex(const compiler::Image& image);

  /// None unless exactly one kernel has this name or symbol.
  std::optional<std::size_t> find(std::string_view name) const;

 private:
  std::map<std::string, std::optional<std::size_t>, std::less<>> positions_;
};

/// The position of the kernel with this name, name and parameter types, or symbol. Throws
/// ArgumentError if the name is overloaded.
std::optional<std::size_t> find_kernel(std::string_view wanted, const compiler::Image& image,
                                       std::string_view module);

/// The position of the same kernel in another build of its source.
std::optional<std::size_t> find_counterpart(const compiler::Signature& kernel,
                                            const compiler::Image& image);

/// For a name that several inputs of a link define.
[[noreturn]] void refuse_ambiguous(std::string_view wanted, std::string_view module);

[[noreturn]] void refuse_missing_kernel(std::string_view wanted, const compiler::Image& image,
                                        std::string_view module);

}  // namespace cukiln::detail
