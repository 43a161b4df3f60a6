#pragma once

#include <NvInferRuntime.h>

#include "tensorrt/layer.hpp"

namespace cukiln::tensorrt {

/// The caller owns it. It has every capability, in either phase.
nvinfer1::IPluginV3* make_plugin(const Layer& layer, const char* plugin_namespace);

}  // namespace cukiln::tensorrt
