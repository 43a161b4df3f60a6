#include "ops/walk.hpp"

#include <algorithm>
#include <cstring>

#include "array/axis.hpp"
#include "array/geometry.hpp"
#include "cukiln/error.hpp"
#include "support/format.hpp"
#include "support/rounding.hpp"

namespace cukiln::operators {
namespace {

constexpr std::size_t head_words = 2;
constexpr std::size_t axis_words = sizeof(detail::Axis) / sizeof(std::int64_t);

struct Run {
  std::int64_t extent = 1;
  Shape strides;  ///< Of each input.
};

/// A tensor's stride along the axis that lies `depth` from its innermost, or 0 if it is broadcast.
std::int64_t stride_at(const Tensor& tensor, std::size_t depth) {
  const Shape& shape = tensor.type.shape;
  if (depth >= shape.size() || shape[shape.size() - 1 - depth] == 1) return 0;
  if (!tensor.strides.empty()) return tensor.strides[shape.size() - 1 - depth];
  std::int64_t stride = 1;
  for (const std::int64_t* extent = shape.end() - depth; extent != shape.end(); ++extent)
    stride *= *extent;
  return stride;
}

/// The axes from the innermost, with those merged that every input steps through evenly.
detail::SmallVector<Run, 2> merge_axes(const Shape& shape, std::span<const Tensor> inputs) {
  detail::SmallVector<Run, 2> runs;
  for (std::size_t depth = 0; depth < shape.size(); ++depth) {
    Run next{shape[shape.size() - 1 - depth], {}};
    if (next.extent == 1) continue;
    for (const Tensor& input : inputs) next.strides.push_back(stride_at(input, depth));
    const auto continues = [&](std::int64_t inner, std::int64_t outer) {
      return outer == inner * runs.back().extent;
    };
    if (!runs.empty() && std::ranges::equal(runs.back().strides, next.strides, continues)) {
      runs.back().extent *= next.extent;
    } else {
      runs.push_back(std::move(next));
    }
  }
  if (runs.empty()) runs.push_back({1, Shape(inputs.size())});
  return runs;
}

bool is_aligned(const Tensor& tensor) { return tensor.address % Walk::pack_bytes == 0; }

/// Whether each pack lies within a row, and is either one repeated element or one aligned load.
bool can_pack(std::span<const Run> runs, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) {
  const std::int64_t lanes = Walk::pack_bytes / outputs[0].type.dtype.size;
  if (runs.size() > 1 && runs[0].extent % lanes != 0) return false;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const std::int64_t inner = runs[0].strides[input];
    // Copies of host memory that overlaps keep its distances, so one that is askew shifts all.
    const bool is_copied = inputs[input].place == detail::on_host;
    if ((inner != 0 || is_copied) && !is_aligned(inputs[input])) return false;
    if (inner == 0) continue;
    const auto keeps_alignment = [&](const Run& run) { return run.strides[input] % lanes == 0; };
    if (inner != 1 || !std::ranges::all_of(runs.subspan(1), keeps_alignment)) return false;
  }
  return std::ranges::all_of(outputs, is_aligned);
}

}  // namespace

std::size_t Walk::bytes_for(std::size_t inputs) {
  return (head_words + most_axes * (axis_words + inputs)) * sizeof(std::int64_t);
}

Walk::Walk(std::string_view name, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
           std::int64_t threads)
    : words_(bytes_for(inputs.size()) / sizeof(std::int64_t)) {
  const Shape& shape = outputs[0].type.shape;
  const std::int64_t count = detail::volume(shape);
  if (count == 0) return;
  const auto runs = merge_axes(shape, inputs);
  if (runs.size() > most_axes) {
    fail<ArgumentError>(
        "{}: the inputs' layouts leave {} axes that cannot be merged, and it takes {}. Make them "
        "contiguous, and of one shape.",
        name, runs.size(), most_axes);
  }
  const std::int64_t tile = threads * pack_bytes / outputs[0].type.dtype.size;
  const std::int64_t tiles = can_pack(runs, inputs, outputs) ? count / tile : 0;
  blocks_ = tiles + divide_up(count - tiles * tile, threads);

  words_[0] = count;
  words_[1] = tiles | std::ssize(runs) << 32;
  std::int64_t* out = &words_[head_words];
  for (const Run& run : runs) {
    detail::Axis axis{run.extent};
    if (&run != &runs.back()) axis.prepare_division();
    std::memcpy(out, &axis, sizeof axis);
    out = std::ranges::copy(run.strides, out + axis_words).out;
  }
}

}  // namespace cukiln::operators
