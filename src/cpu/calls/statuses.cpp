#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

struct Description {
  const char* name = nullptr;
  const char* text = nullptr;
};

Description describe(Status status) {
  using enum Status;
  switch (status) {
    case success: return {"CUDA_SUCCESS", "no error"};
    case invalid_value: return {"CUDA_ERROR_INVALID_VALUE", "an argument is not valid"};
    case out_of_memory: return {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"};
    case not_initialized: return {"CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialised"};
    case deinitialized: return {"CUDA_ERROR_DEINITIALIZED", "the driver is shutting down"};
    case stub_library: return {"CUDA_ERROR_STUB_LIBRARY", "the driver is a stub"};
    case no_device: return {"CUDA_ERROR_NO_DEVICE", "there is no device"};
    case invalid_device: return {"CUDA_ERROR_INVALID_DEVICE", "there is no such device"};
    case invalid_image: return {"CUDA_ERROR_INVALID_IMAGE", "the image is not valid"};
    case invalid_context: return {"CUDA_ERROR_INVALID_CONTEXT", "no valid context is current"};
    case no_binary_for_gpu:
      return {"CUDA_ERROR_NO_BINARY_FOR_GPU", "the image has no code for this device"};
    case invalid_ptx: return {"CUDA_ERROR_INVALID_PTX", "the PTX is not valid"};
    case unsupported_ptx_version:
      return {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is too new"};
    case invalid_source: return {"CUDA_ERROR_INVALID_SOURCE", "the source is not valid"};
    case invalid_handle: return {"CUDA_ERROR_INVALID_HANDLE", "a handle is not valid"};
    case not_found: return {"CUDA_ERROR_NOT_FOUND", "there is nothing of that name"};
    case not_ready: return {"CUDA_ERROR_NOT_READY", "the work is not done yet"};
    case illegal_address: return {"CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel used an illegal address"};
    case launch_out_of_resources:
      return {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch asks for too much"};
    case launch_timeout: return {"CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel ran for too long"};
    case assertion_failed: return {"CUDA_ERROR_ASSERT", "an assertion failed in a kernel"};
    case hardware_stack_error:
      return {"CUDA_ERROR_HARDWARE_STACK_ERROR", "a kernel overran its stack"};
    case illegal_instruction:
      return {"CUDA_ERROR_ILLEGAL_INSTRUCTION", "a kernel ran an illegal instruction"};
    case misaligned_address:
      return {"CUDA_ERROR_MISALIGNED_ADDRESS", "a kernel used a misaligned address"};
    case invalid_address_space:
      return {"CUDA_ERROR_INVALID_ADDRESS_SPACE", "a kernel used the wrong address space"};
    case invalid_pc: return {"CUDA_ERROR_INVALID_PC", "a kernel jumped to an invalid address"};
    case launch_failed: return {"CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"};
    case cooperative_launch_too_large:
      return {"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "the blocks cannot all be resident"};
    case timeout: return {"CUDA_ERROR_TIMEOUT", "a wait was given up"};
    case not_supported: return {"CUDA_ERROR_NOT_SUPPORTED", "the operation is not supported"};
    case unknown: return {"CUDA_ERROR_UNKNOWN", "unknown error"};
  }
  return {};
}

void error_name(Status status, const char** name) {
  pointee(name) = describe(status).name;
  require(*name != nullptr);
}

void error_text(Status status, const char** text) {
  pointee(text) = describe(status).text;
  require(*text != nullptr);
}

}  // namespace

void add_status_calls(driver::Table& table) {
  table.error_name = entry<error_name, Needs::nothing>;
  table.error_text = entry<error_text, Needs::nothing>;
}

}  // namespace cukiln::cpu
