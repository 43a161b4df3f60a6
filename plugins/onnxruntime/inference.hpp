#pragma once

#include "api.hpp"

namespace cukiln::ort {

/// Tells ONNX Runtime the dtypes and shapes of a node's first `most_outputs` outputs. Where it
/// cannot be sure of them it says nothing, which leaves what the model declares.
void infer_outputs(Api api, const InferenceContext* context, std::size_t most_outputs);

}  // namespace cukiln::ort
