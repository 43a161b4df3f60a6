// Holds driver/api.hpp, which is written by hand, to the real cuda.h.

#include <cuda.h>
#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "cpu/driver.hpp"
#include "driver/api.hpp"

namespace cukiln::driver {
namespace {

#define EXPECT_SAME_VALUE(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

// The CPU driver's name for a status must be the name in cuda.h, too.
void expect_status(Status ours, CUresult theirs, const char* their_name) {
  EXPECT_SAME_VALUE(ours, theirs) << their_name;
  const char* name = nullptr;
  EXPECT_EQ(cpu::table().error_name(ours, &name), Status::success);
  EXPECT_STREQ(name, their_name);
}

TEST(DriverAbi, Statuses) {
#define EXPECT_STATUS(ours, theirs) expect_status(Status::ours, theirs, #theirs)
  EXPECT_STATUS(success, CUDA_SUCCESS);
  EXPECT_STATUS(invalid_value, CUDA_ERROR_INVALID_VALUE);
  EXPECT_STATUS(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_STATUS(not_initialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_STATUS(deinitialized, CUDA_ERROR_DEINITIALIZED);
  EXPECT_STATUS(stub_library, CUDA_ERROR_STUB_LIBRARY);
  EXPECT_STATUS(no_device, CUDA_ERROR_NO_DEVICE);
  EXPECT_STATUS(invalid_device, CUDA_ERROR_INVALID_DEVICE);
  EXPECT_STATUS(invalid_image, CUDA_ERROR_INVALID_IMAGE);
  EXPECT_STATUS(invalid_context, CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_STATUS(no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_STATUS(invalid_ptx, CUDA_ERROR_INVALID_PTX);
  EXPECT_STATUS(unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EXPECT_STATUS(invalid_source, CUDA_ERROR_INVALID_SOURCE);
  EXPECT_STATUS(invalid_handle, CUDA_ERROR_INVALID_HANDLE);
  EXPECT_STATUS(not_found, CUDA_ERROR_NOT_FOUND);
  EXPECT_STATUS(not_ready, CUDA_ERROR_NOT_READY);
  EXPECT_STATUS(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_STATUS(launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_STATUS(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
  EXPECT_STATUS(assertion_failed, CUDA_ERROR_ASSERT);
  EXPECT_STATUS(hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
  EXPECT_STATUS(illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION);
  EXPECT_STATUS(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
  EXPECT_STATUS(invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE);
  EXPECT_STATUS(invalid_pc, CUDA_ERROR_INVALID_PC);
  EXPECT_STATUS(launch_failed, CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_STATUS(cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  EXPECT_STATUS(timeout, CUDA_ERROR_TIMEOUT);
  EXPECT_STATUS(not_supported, CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_STATUS(unknown, CUDA_ERROR_UNKNOWN);
#undef EXPECT_STATUS
}

TEST(DriverAbi, DeviceAttributes) {
  using enum DeviceAttribute;
  EXPECT_SAME_VALUE(max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME_VALUE(max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  EXPECT_SAME_VALUE(max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  EXPECT_SAME_VALUE(max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  EXPECT_SAME_VALUE(max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  EXPECT_SAME_VALUE(max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  EXPECT_SAME_VALUE(max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  EXPECT_SAME_VALUE(max_shared_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  EXPECT_SAME_VALUE(warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  EXPECT_SAME_VALUE(multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_SAME_VALUE(capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_SAME_VALUE(capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_SAME_VALUE(max_shared_per_block_opt_in,
                    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_SAME_VALUE(cooperative_launch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
  EXPECT_SAME_VALUE(memory_pools_supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
}

TEST(DriverAbi, OtherAttributes) {
  using enum FunctionAttribute;
  EXPECT_SAME_VALUE(max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME_VALUE(static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_SAME_VALUE(local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  EXPECT_SAME_VALUE(registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
  EXPECT_SAME_VALUE(max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_SAME_VALUE(PointerAttribute::host_pointer, CU_POINTER_ATTRIBUTE_HOST_POINTER);
  EXPECT_SAME_VALUE(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_SAME_VALUE(PoolAttribute::release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  EXPECT_SAME_VALUE(JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_SAME_VALUE(JitOption::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

TEST(DriverAbi, FlagsAndFixedHandles) {
  EXPECT_SAME_VALUE(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  EXPECT_SAME_VALUE(event_disable_timing, CU_EVENT_DISABLE_TIMING);
  EXPECT_SAME_VALUE(host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE);
  EXPECT_EQ(reinterpret_cast<CUstream>(legacy_stream), CU_STREAM_LEGACY);
  EXPECT_EQ(reinterpret_cast<CUstream>(per_thread_stream), CU_STREAM_PER_THREAD);
  EXPECT_EQ(reinterpret_cast<void*>(launch_buffer_pointer), CU_LAUNCH_PARAM_BUFFER_POINTER);
  EXPECT_EQ(reinterpret_cast<void*>(launch_buffer_size), CU_LAUNCH_PARAM_BUFFER_SIZE);
}

TEST(DriverAbi, PoolProperties) {
  EXPECT_EQ(sizeof(PoolProperties), sizeof(CUmemPoolProps));
  EXPECT_EQ(offsetof(PoolProperties, allocation_type), offsetof(CUmemPoolProps, allocType));
  EXPECT_EQ(offsetof(PoolProperties, handle_types), offsetof(CUmemPoolProps, handleTypes));
  EXPECT_EQ(offsetof(PoolProperties, location_type), offsetof(CUmemPoolProps, location.type));
  EXPECT_EQ(offsetof(PoolProperties, device), offsetof(CUmemPoolProps, location.id));
  EXPECT_EQ(offsetof(PoolProperties, security_attributes),
            offsetof(CUmemPoolProps, win32SecurityAttributes));
  const PoolProperties usual;
  EXPECT_SAME_VALUE(usual.allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_SAME_VALUE(usual.handle_types, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_SAME_VALUE(usual.location_type, CU_MEM_LOCATION_TYPE_DEVICE);
}

/// All that a caller and its callee must agree on about a type, such as "*int4" for an `int*`.
template <class T>
std::string shape_of() {
  if constexpr (std::is_pointer_v<T>) {
    return "*" + shape_of<std::remove_pointer_t<T>>();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return (std::is_floating_point_v<T> ? "float" : "int") + std::to_string(sizeof(T));
  } else {
    return std::is_void_v<T> ? "void" : "struct";
  }
}

template <class Result, class... Parameters>
std::string signature_of(Result (*)(Parameters...)) {
  return (shape_of<Result>() + ... + (" " + shape_of<Parameters>()));
}

TEST(DriverAbi, Signatures) {
#define EXPECT_SIGNATURE(member, symbol, parameters) \
  EXPECT_EQ(signature_of(Table().member), signature_of(decltype (&::symbol)())) << #symbol;
  CUKILN_DRIVER_FUNCTIONS(EXPECT_SIGNATURE)
#undef EXPECT_SIGNATURE
}

// cuda.h renames a superseded function with a macro, as cuMemAlloc to cuMemAlloc_v2.
TEST(DriverAbi, SymbolsAreNotSuperseded) {
#undef cuEventElapsedTime  // Its successor came with CUDA 12.8, and we run on 12.4.
#define SPELLING(symbol) #symbol
#define EXPANSION(symbol) SPELLING(symbol)
#define EXPECT_CURRENT(member, symbol, parameters) EXPECT_STREQ(#symbol, EXPANSION(symbol));
  CUKILN_DRIVER_FUNCTIONS(EXPECT_CURRENT)
#undef EXPECT_CURRENT
}

}  // namespace
}  // namespace cukiln::driver
