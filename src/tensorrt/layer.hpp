#pragma once

// What the TensorRT adapters, in C++ and in Python, have in common. No promise to users.

#include <memory>
#include <span>
#include <vector>

#include "tensorrt/creators.hpp"
#include "tensorrt/data_type.hpp"
#include "tensorrt/shape_steps.hpp"

namespace cukiln::tensorrt {

/// TensorRT's `PluginTensorDesc`, of a tensor in C order.
struct Description {
  DataType type;
  Shape shape;
};

/// All that a plugin does. It never changes, so clones share it, and threads may use it at once.
/// Whatever it refuses is an ArgumentError that names the plugin.
class CUKILN_API Layer {
 public:
  Layer(const Creator& creator, std::span<const Field> given);

  const Creator& creator() const { return *creator_; }
  const std::string& op_name() const;
  std::size_t input_count() const;
  std::size_t output_count() const;

  /// What an engine stores, to make the same layer from.
  const std::vector<StoredField>& fields() const { return recipe_->fields; }

  /// Whether it runs on these first few of the inputs followed by the outputs.
  bool accepts(std::span<const DataType> leading) const;
  std::vector<DataType> output_types(std::span<const DataType> inputs) const;
  ShapeSteps output_shapes(std::span<const KnownExtents> inputs) const;

  /// Refuses inputs that a run would. With a negative extent, which is a wildcard, it checks only
  /// the dtypes.
  void check(std::span<const Description> inputs) const;

  /// Checks, and readies the code and the bias on the device of this thread's CUDA context, so that
  /// a run only launches. It is quick when there is nothing new.
  void prepare(std::span<const Description> inputs) const;

  /// Queues the work on a `cudaStream_t` of the device that the outputs are on.
  void enqueue(std::span<const Description> inputs, std::span<const Description> outputs,
               std::span<const std::uint64_t> input_addresses,
               std::span<const std::uint64_t> output_addresses, std::uintptr_t stream) const;

 private:
  const Creator* creator_;
  std::shared_ptr<const Recipe> recipe_;
};

}  // namespace cukiln::tensorrt
