#pragma once

#include <string>

#include "driver/api.hpp"

namespace cukiln::driver {

struct Nvidia {
  const Table* table = nullptr;  ///< Null if there is no usable GPU.
  int devices = 0;
  std::string problem;  ///< Why a GPU that is present cannot be used. Empty if there is none.
};

/// NVIDIA's driver, opened and initialised by the first call. Never throws.
const Nvidia& nvidia();

}  // namespace cukiln::driver
