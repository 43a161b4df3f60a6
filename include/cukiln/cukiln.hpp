#pragma once

// The whole public API, which docs/reference-cpp.md lists. Whatever else these headers declare,
// such as `cukiln::detail`, serves the templates and the bindings and may change.

#include "cukiln/argument.hpp"
#include "cukiln/array.hpp"
#include "cukiln/compile_options.hpp"
#include "cukiln/device.hpp"
#include "cukiln/dtype.hpp"
#include "cukiln/error.hpp"
#include "cukiln/generator.hpp"
#include "cukiln/graph.hpp"
#include "cukiln/kernel.hpp"
#include "cukiln/link_input.hpp"
#include "cukiln/module.hpp"
#include "cukiln/op.hpp"
#include "cukiln/operations.hpp"
#include "cukiln/random.hpp"
#include "cukiln/stream.hpp"
#include "cukiln/tuning.hpp"
