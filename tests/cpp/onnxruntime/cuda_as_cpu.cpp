// Has a CPU build of ONNX Runtime run the kernel that cukiln gives the CUDA provider, on a stream
// of the test's. That tries our side of the exchange, and shows nothing of the provider's.

#include <algorithm>
#include <array>
#include <string_view>

#include "abi.hpp"

namespace cukiln::ort {
namespace {

using Register = Status*(SessionOptions*, const Entry*);

Register* register_cukiln = nullptr;
void* tests_stream = nullptr;
const Table* real = nullptr;
std::array<void*, 279> altered;  // As far as the last slot in use.

template <std::size_t Position, class Signature>
void alter(Slot<Position, Signature>, Signature* function) {
  std::get<Position>(altered) = reinterpret_cast<void*>(function);
}

Status* add_only_cuda(Domain* domain, const CustomOp* op) {
  if (std::string_view(op->provider(op)) != "CUDAExecutionProvider") return nullptr;
  const_cast<CustomOp*>(op)->provider = [](const CustomOp*) { return "CPUExecutionProvider"; };
  return (*real)[slot::add_to_domain](domain, op);
}

Status* give_stream(const KernelContext*, void** stream) {
  *stream = tests_stream;
  return nullptr;
}

}  // namespace

extern "C" void configure(Register* function, void* stream) {
  register_cukiln = function;
  tests_stream = stream;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for.
extern "C" Status* RegisterCustomOps(SessionOptions* options, const Entry* entry) {
  real = entry->table(api_version);
  std::copy_n(reinterpret_cast<void* const*>(real), altered.size(), altered.begin());
  alter(slot::add_to_domain, add_only_cuda);
  alter(slot::stream, give_stream);
  const Entry ours{[](std::uint32_t) { return reinterpret_cast<const Table*>(altered.data()); },
                   entry->release};
  return register_cukiln(options, &ours);
}

}  // namespace cukiln::ort
