#pragma once

#include "cpu/executor/decoder.hpp"

namespace cukiln::cpu {

/// Two operations on floats in one, if there is such a one, with the same two roundings. The first
/// gives the second its input at `position`. The inputs are the first's and then the second's
/// others.
std::optional<Operation> float_pair(Meaning first, Meaning second, std::size_t position);

}  // namespace cukiln::cpu
