#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device_state.hpp"

namespace cukiln::detail {

/// Checks that bytes are PTX, or a whole cubin or fatbin, and gives them as the driver wants them.
/// The driver is told no size, so it would read past the end of a truncated image.
std::string validate_image(std::string bytes, std::string_view name);

struct VariableLocation {
  driver::Address address = 0;
  std::size_t bytes = 0;
};

/// An image that a device has loaded. Calls need the device's context.
class LoadedImage {
 public:
  /// Throws CompileError with the driver's reasons.
  LoadedImage(DeviceState& device, const std::string& code, std::string_view name);
  LoadedImage(const LoadedImage&) = delete;
  LoadedImage& operator=(const LoadedImage&) = delete;
  ~LoadedImage();

  DeviceState& device;

  std::vector<std::string> kernel_symbols() const;
  driver::Function function(const compiler::Signature& kernel) const;
  std::optional<VariableLocation> variable(const std::string& symbol) const;

 private:
  driver::Module handle_ = nullptr;
};

}  // namespace cukiln::detail
