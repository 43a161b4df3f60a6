#pragma once

#include "driver/api.hpp"

namespace cukiln::cpu {

/// The driver that executes PTX on this machine's processors.
const driver::Table& table();

}  // namespace cukiln::cpu
