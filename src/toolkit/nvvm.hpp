#pragma once

#include <cstddef>

#include "toolkit/toolkit.hpp"

namespace cukiln::toolkit {

/// The part of libNVVM's API that we use. Each member is the function of the same name in nvvm.h.
struct Nvvm {
  struct Program;
  enum class Result : int { success = 0 };

  const char* (*get_error_string)(Result);
  Result (*create_program)(Program**);
  Result (*destroy_program)(Program**);
  Result (*add_module_to_program)(Program*, const char* bytes, std::size_t size, const char* name);
  Result (*lazy_add_module_to_program)(Program*, const char* bytes, std::size_t size,
                                       const char* name);
  Result (*verify_program)(Program*, int option_count, const char* const* options);
  Result (*compile_program)(Program*, int option_count, const char* const* options);
  Result (*get_compiled_result_size)(Program*, std::size_t*);
  Result (*get_compiled_result)(Program*, char*);
  Result (*get_program_log_size)(Program*, std::size_t*);
  Result (*get_program_log)(Program*, char*);
};

/// Throws SetupError if the toolkit has no libNVVM, or it does not load.
Nvvm load_nvvm(const Toolkit& toolkit);

}  // namespace cukiln::toolkit
