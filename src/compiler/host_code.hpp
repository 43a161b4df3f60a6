#pragma once

#include <string>
#include <string_view>

namespace cukiln::compiler {

/// Makes a definition of `main`, which NVRTC would take for a device function, fail to compile.
/// The preprocessor still decides whether it is there.
std::string forbid_main(std::string source);

/// Takes what `forbid_main` added out of the lines that a log quotes.
std::string restore_main(std::string_view log);

/// Whether the errors in `log` may come from a `<<< >>>` launch or a runtime call in device code.
bool asks_for_device_runtime(std::string_view log);

/// Says which host code the errors in `log` come from, if any, and what to do about it.
std::string explain_host_code(std::string_view log);

}  // namespace cukiln::compiler
