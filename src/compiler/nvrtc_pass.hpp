#pragma once

#include <map>
#include <string>
#include <vector>

namespace cukiln::compiler {

/// Everything that one run of NVRTC is given.
struct PassInput {
  std::string source;
  std::string name;
  std::map<std::string, std::string> headers;  ///< Text by name.
  std::vector<std::string> options;
  std::vector<std::string> expressions;  ///< Addresses whose symbols are wanted, such as "&k".
};

struct PassOutput {
  bool succeeded = false;
  std::string log;
  std::string ptx;
  std::string binary;  ///< A cubin or LTO-IR. Empty if only PTX was asked for.
  std::map<std::string, std::string> symbols;  ///< By expression.
};

/// Runs NVRTC once. Errors in the source come back in the log; a bad option is a CompileError.
PassOutput run_nvrtc(const PassInput& input);

/// 2 for CUDA 13.2.
unsigned nvrtc_minor_version();

/// The compute capabilities that NVRTC knows, in rising order.
std::vector<int> supported_capabilities();

}  // namespace cukiln::compiler
