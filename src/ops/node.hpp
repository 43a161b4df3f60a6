#pragma once

// What an engine's adapter needs of an operator. None of it is a promise to users.

#include <span>

#include "cukiln/op.hpp"
#include "cukiln/stream.hpp"
#include "ops/shape_program.hpp"
#include "ops/tensor.hpp"

namespace cukiln::operators {

/// The outputs' dtypes, and what `T` then is.
struct Typing {
  DType variable;
  std::vector<DType> outputs;
};

/// An operator with a value for each attribute: what a model's graph holds. Whatever it refuses is
/// an ArgumentError that names the operator. Any number of threads may use one at once.
class CUKILN_API Node {
 public:
  Node(Op op, const Attributes& given);

  /// From `Op::serialize` and `attribute_text`. Nodes of the same definition share its code.
  static Node from_text(std::string_view definition, std::string_view attributes);

  const Op& op() const { return op_; }
  const std::vector<Attribute::Value>& values() const { return values_; }  ///< In declared order.

  /// "gain=1.5, causal=true".
  std::string attribute_text() const;

  /// It has no `attribute` steps: they have become constants.
  ShapeProgram shape_program(std::span<const int> input_ranks) const;

  TensorTypes output_types(std::span<const TensorType> inputs) const;

  /// Checks every dtype and shape, and queues the kernel on the stream, whose device runs it. If
  /// any tensor is in host memory, it also waits for the result; if all are, on an OwnStream.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
           const Stream& stream) const;

 private:
  Op op_;
  std::vector<Attribute::Value> values_;
};

/// A stream that no other thread uses meanwhile, for a call on host memory. On a shared one, a
/// kernel's fault would go to whichever thread waited first, and its own caller would get garbage.
class CUKILN_API OwnStream {
 public:
  explicit OwnStream(Device device);
  OwnStream(const OwnStream&) = delete;
  ~OwnStream();

  const Stream stream;

 private:
  int exceptions_;
};

CUKILN_API Typing typing(const Op& op, std::span<const DType> inputs);

/// Whether some dtype of `T` suits these first few of the inputs followed by the outputs.
CUKILN_API bool accepts(const Op& op, std::span<const DType> leading);

CUKILN_API ShapeProgram shape_program(const Op& op, std::span<const int> input_ranks);

/// If so, its inputs are broadcast, and need not be contiguous.
CUKILN_API bool is_elementwise(const Op& op);

/// What the kernel's parameter needs an input's address to be a multiple of.
CUKILN_API std::uint32_t alignment(const Op& op, DType variable, Device device, std::size_t input);

/// Compiles and loads the kernel for `T`, so that no run has to.
CUKILN_API void prepare(const Op& op, DType variable, Device device);

}  // namespace cukiln::operators
