#pragma once

#include "cpu/device.hpp"

namespace cukiln::cpu {

/// Answers every attribute of CUDA 13.0, and refuses any other number.
int attribute_of(const Device& device, driver::DeviceAttribute which);

}  // namespace cukiln::cpu
