#pragma once

#include <string_view>

#include "compiler/options.hpp"
#include "compiler/sources.hpp"
#include "cukiln/error.hpp"

// PyCUDA compiles a source as if it stood in an `extern "C"` block, and sources count on that.
namespace cukiln::compiler {

/// The same lines, inside the block. Only the user's headers share it: nvcc has read the standard
/// ones before it opens, and the toolkit's would not compile there.
Sources in_extern_c(Sources sources);

/// Whether a source's failure in the block is its own, so that leaving the block out cannot help.
bool fails_anyway(const Sources& sources, std::string_view error);

/// What `work` makes of the sources, in the block if the options ask for that and it compiles.
template <class Work>
auto with_linkage(const Sources& sources, const Options& options, Work work) {
  if (options.prefers_extern_c) {
    try {
      auto result = work(in_extern_c(sources));
      if constexpr (requires { result.has_value(); }) {
        if (!result) return work(sources);  // An answer of none may also be the block's doing.
      }
      return result;
    } catch (const Error& error) {
      if (fails_anyway(sources, error.what())) throw;
    }
  }
  return work(sources);
}

}  // namespace cukiln::compiler
