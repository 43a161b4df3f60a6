#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

struct Description {
  const char* name = nullptr;
  const char* text = nullptr;
};

// The texts are NVIDIA's, word for word, because programs match on them.
Description describe(Status status) {
  using enum Status;
  switch (status) {
    case success: return {"CUDA_SUCCESS", "no error"};
    case invalid_value: return {"CUDA_ERROR_INVALID_VALUE", "invalid argument"};
    case out_of_memory: return {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"};
    case not_initialized: return {"CUDA_ERROR_NOT_INITIALIZED", "initialization error"};
    case deinitialized: return {"CUDA_ERROR_DEINITIALIZED", "driver shutting down"};
    case stub_library: return {"CUDA_ERROR_STUB_LIBRARY", "CUDA driver is a stub library"};
    case no_device: return {"CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"};
    case invalid_device: return {"CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"};
    case invalid_image: return {"CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"};
    case invalid_context: return {"CUDA_ERROR_INVALID_CONTEXT", "invalid device context"};
    case no_binary_for_gpu:
      return {"CUDA_ERROR_NO_BINARY_FOR_GPU",
              "no kernel image is available for execution on the device"};
    case uncorrectable_ecc:
      return {"CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error encountered"};
    case unsupported_limit:
      return {"CUDA_ERROR_UNSUPPORTED_LIMIT", "limit is not supported on this architecture"};
    case peer_access_unsupported:
      return {"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
              "peer access is not supported between these two devices"};
    case invalid_ptx: return {"CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"};
    case unsupported_ptx_version:
      return {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
              "the provided PTX was compiled with an unsupported toolchain."};
    case invalid_source: return {"CUDA_ERROR_INVALID_SOURCE", "device kernel image is invalid"};
    case file_not_found: return {"CUDA_ERROR_FILE_NOT_FOUND", "file not found"};
    case invalid_handle: return {"CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"};
    case not_found: return {"CUDA_ERROR_NOT_FOUND", "named symbol not found"};
    case not_ready: return {"CUDA_ERROR_NOT_READY", "device not ready"};
    case illegal_address:
      return {"CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"};
    case launch_out_of_resources:
      return {"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch"};
    case launch_timeout:
      return {"CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated"};
    case launch_incompatible_texturing:
      return {"CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING",
              "launch uses incompatible texturing mode"};
    case peer_access_already_enabled:
      return {"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled"};
    case peer_access_not_enabled:
      return {"CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "peer access has not been enabled"};
    case assertion_failed: return {"CUDA_ERROR_ASSERT", "device-side assert triggered"};
    case host_memory_already_registered:
      return {"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
              "part or all of the requested memory range is already mapped"};
    case host_memory_not_registered:
      return {"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
              "pointer does not correspond to a registered memory region"};
    case hardware_stack_error: return {"CUDA_ERROR_HARDWARE_STACK_ERROR", "hardware stack error"};
    case illegal_instruction:
      return {"CUDA_ERROR_ILLEGAL_INSTRUCTION", "an illegal instruction was encountered"};
    case misaligned_address: return {"CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"};
    case invalid_address_space:
      return {"CUDA_ERROR_INVALID_ADDRESS_SPACE",
              "operation not supported on global/shared address space"};
    case invalid_pc: return {"CUDA_ERROR_INVALID_PC", "invalid program counter"};
    case launch_failed: return {"CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"};
    case cooperative_launch_too_large:
      return {"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "too many blocks in cooperative launch"};
    case illegal_state:
      return {"CUDA_ERROR_ILLEGAL_STATE", "the operation cannot be performed in the present state"};
    case capture_unsupported:
      return {"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
              "operation not permitted when stream is capturing"};
    case capture_invalidated:
      return {"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
              "operation failed due to a previous error during capture"};
    case not_supported: return {"CUDA_ERROR_NOT_SUPPORTED", "operation not supported"};
    case timeout: return {"CUDA_ERROR_TIMEOUT", "wait operation timed out"};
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
