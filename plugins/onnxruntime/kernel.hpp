#pragma once

#include <vector>

#include "api.hpp"
#include "ops/node.hpp"

namespace cukiln::ort {

enum class Provider : std::uint8_t { cpu, cuda };

/// One node of one session. Any number of threads may run it at once.
class NodeKernel {
 public:
  /// Checks all that is known before a run, and loads the code on the device that will run it.
  NodeKernel(Api api, const KernelInfo* info, Provider provider);

  void run(KernelContext* context) const;
  Api api() const { return api_; }

 private:
  DType graphs_dtype(DType own) const;
  operators::Tensor tensor(const Value* value, operators::TensorType type) const;

  Api api_;
  Provider provider_;
  operators::Node node_;
  Device device_;
  std::vector<DType> input_dtypes_;  ///< As the operator takes them.
  bool is_widened_ = false;
};

}  // namespace cukiln::ort
