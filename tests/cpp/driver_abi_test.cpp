// Holds driver/api.hpp, which is written by hand, to the real cuda.h.

#include <cuda.h>
#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "cpu/driver.hpp"
#include "driver/api.hpp"

// These two are in cudaProfiler.h, which the runtime's wheel leaves out.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();
// NOLINTEND(readability-identifier-naming)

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
  EXPECT_STATUS(uncorrectable_ecc, CUDA_ERROR_ECC_UNCORRECTABLE);
  EXPECT_STATUS(unsupported_limit, CUDA_ERROR_UNSUPPORTED_LIMIT);
  EXPECT_STATUS(peer_access_unsupported, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  EXPECT_STATUS(invalid_ptx, CUDA_ERROR_INVALID_PTX);
  EXPECT_STATUS(unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EXPECT_STATUS(invalid_source, CUDA_ERROR_INVALID_SOURCE);
  EXPECT_STATUS(file_not_found, CUDA_ERROR_FILE_NOT_FOUND);
  EXPECT_STATUS(invalid_handle, CUDA_ERROR_INVALID_HANDLE);
  EXPECT_STATUS(not_found, CUDA_ERROR_NOT_FOUND);
  EXPECT_STATUS(not_ready, CUDA_ERROR_NOT_READY);
  EXPECT_STATUS(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_STATUS(launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_STATUS(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
  EXPECT_STATUS(launch_incompatible_texturing, CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING);
  EXPECT_STATUS(peer_access_already_enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  EXPECT_STATUS(peer_access_not_enabled, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  EXPECT_STATUS(assertion_failed, CUDA_ERROR_ASSERT);
  EXPECT_STATUS(host_memory_already_registered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  EXPECT_STATUS(host_memory_not_registered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  EXPECT_STATUS(hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
  EXPECT_STATUS(illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION);
  EXPECT_STATUS(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
  EXPECT_STATUS(invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE);
  EXPECT_STATUS(invalid_pc, CUDA_ERROR_INVALID_PC);
  EXPECT_STATUS(launch_failed, CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_STATUS(cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  EXPECT_STATUS(not_supported, CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_STATUS(illegal_state, CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_STATUS(capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_STATUS(capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_STATUS(timeout, CUDA_ERROR_TIMEOUT);
  EXPECT_STATUS(unknown, CUDA_ERROR_UNKNOWN);
#undef EXPECT_STATUS
}

TEST(DriverAbi, CaptureModes) {
  EXPECT_SAME_VALUE(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_SAME_VALUE(CaptureStatus::none, CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_SAME_VALUE(CaptureStatus::active, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_SAME_VALUE(CaptureStatus::invalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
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
  EXPECT_SAME_VALUE(constant_bytes, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  EXPECT_SAME_VALUE(max_pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  EXPECT_SAME_VALUE(registers_per_block, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  EXPECT_SAME_VALUE(clock_kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  EXPECT_SAME_VALUE(texture_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  EXPECT_SAME_VALUE(overlaps_copies, CU_DEVICE_ATTRIBUTE_GPU_OVERLAP);
  EXPECT_SAME_VALUE(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
  EXPECT_SAME_VALUE(maps_host_memory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
  EXPECT_SAME_VALUE(surface_alignment, CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT);
  EXPECT_SAME_VALUE(concurrent_kernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
  EXPECT_SAME_VALUE(pci_bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
  EXPECT_SAME_VALUE(memory_kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  EXPECT_SAME_VALUE(memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  EXPECT_SAME_VALUE(cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_SAME_VALUE(resident_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  EXPECT_SAME_VALUE(copy_engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  EXPECT_SAME_VALUE(unified_addressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
  EXPECT_SAME_VALUE(texture_pitch_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
  EXPECT_SAME_VALUE(caches_global_memory, CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED);
  EXPECT_SAME_VALUE(caches_local_memory, CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED);
  EXPECT_SAME_VALUE(resident_shared_bytes,
                    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  EXPECT_SAME_VALUE(resident_registers, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  EXPECT_SAME_VALUE(managed_memory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  EXPECT_SAME_VALUE(host_atomics, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
  EXPECT_SAME_VALUE(single_to_double_speed,
                    CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  EXPECT_SAME_VALUE(concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
  EXPECT_SAME_VALUE(preemption, CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED);
  EXPECT_SAME_VALUE(registered_at_host_address,
                    CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
  EXPECT_SAME_VALUE(registers_host_memory, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
  EXPECT_SAME_VALUE(managed_without_migration,
                    CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST);
  EXPECT_SAME_VALUE(resident_blocks, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  EXPECT_SAME_VALUE(reserved_shared_per_block,
                    CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  EXPECT_SAME_VALUE(sync_domains, CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT);
  EXPECT_SAME_VALUE(numa_node, CU_DEVICE_ATTRIBUTE_NUMA_ID);
  EXPECT_SAME_VALUE(host_numa_node, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
  EXPECT_SAME_VALUE(kernel_time_limit, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
  EXPECT_SAME_VALUE(compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  EXPECT_SAME_VALUE(texture_1d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH);
  EXPECT_SAME_VALUE(texture_2d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH);
  EXPECT_SAME_VALUE(texture_2d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT);
  EXPECT_SAME_VALUE(texture_3d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH);
  EXPECT_SAME_VALUE(texture_3d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT);
  EXPECT_SAME_VALUE(texture_3d_depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH);
  EXPECT_SAME_VALUE(layered_2d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH);
  EXPECT_SAME_VALUE(layered_2d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT);
  EXPECT_SAME_VALUE(layered_2d_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS);
  EXPECT_SAME_VALUE(ecc_enabled, CU_DEVICE_ATTRIBUTE_ECC_ENABLED);
  EXPECT_SAME_VALUE(pci_device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
  EXPECT_SAME_VALUE(tcc_driver, CU_DEVICE_ATTRIBUTE_TCC_DRIVER);
  EXPECT_SAME_VALUE(layered_1d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH);
  EXPECT_SAME_VALUE(layered_1d_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS);
  EXPECT_SAME_VALUE(pci_domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
  EXPECT_SAME_VALUE(cooperative_across_devices,
                    CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH);
}

TEST(DriverAbi, OtherAttributes) {
  using enum FunctionAttribute;
  EXPECT_SAME_VALUE(max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME_VALUE(static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_SAME_VALUE(local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  EXPECT_SAME_VALUE(registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
  EXPECT_SAME_VALUE(max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_SAME_VALUE(constant_bytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  EXPECT_SAME_VALUE(ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  EXPECT_SAME_VALUE(binary_version, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  EXPECT_SAME_VALUE(caches_global_loads, CU_FUNC_ATTRIBUTE_CACHE_MODE_CA);
  EXPECT_SAME_VALUE(shared_carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  EXPECT_SAME_VALUE(needs_cluster_size, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
  EXPECT_SAME_VALUE(cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  EXPECT_SAME_VALUE(cluster_height, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  EXPECT_SAME_VALUE(cluster_depth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  EXPECT_SAME_VALUE(allows_large_clusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  EXPECT_SAME_VALUE(cluster_scheduling, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
  EXPECT_SAME_VALUE(context_map_host, CU_CTX_MAP_HOST);
  EXPECT_SAME_VALUE(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  EXPECT_SAME_VALUE(PointerAttribute::host_pointer, CU_POINTER_ATTRIBUTE_HOST_POINTER);
  EXPECT_SAME_VALUE(PointerAttribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
  EXPECT_SAME_VALUE(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_SAME_VALUE(PoolAttribute::release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  EXPECT_SAME_VALUE(JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_SAME_VALUE(JitOption::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

TEST(DriverAbi, LimitsAndMemoryTypes) {
  EXPECT_SAME_VALUE(Limit::stack_bytes, CU_LIMIT_STACK_SIZE);
  EXPECT_SAME_VALUE(Limit::printf_bytes, CU_LIMIT_PRINTF_FIFO_SIZE);
  EXPECT_SAME_VALUE(Limit::heap_bytes, CU_LIMIT_MALLOC_HEAP_SIZE);
  EXPECT_SAME_VALUE(Limit::sync_depth, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH);
  EXPECT_SAME_VALUE(Limit::pending_launches, CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT);
  EXPECT_SAME_VALUE(Limit::fetch_granularity, CU_LIMIT_MAX_L2_FETCH_GRANULARITY);
  EXPECT_SAME_VALUE(Limit::persisting_cache_bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
  EXPECT_SAME_VALUE(MemoryType::host, CU_MEMORYTYPE_HOST);
  EXPECT_SAME_VALUE(MemoryType::device, CU_MEMORYTYPE_DEVICE);
  EXPECT_SAME_VALUE(MemoryType::array, CU_MEMORYTYPE_ARRAY);
  EXPECT_SAME_VALUE(MemoryType::unified, CU_MEMORYTYPE_UNIFIED);
}

TEST(DriverAbi, FlagsAndFixedHandles) {
  EXPECT_SAME_VALUE(stream_non_blocking, CU_STREAM_NON_BLOCKING);
  EXPECT_SAME_VALUE(event_disable_timing, CU_EVENT_DISABLE_TIMING);
  EXPECT_SAME_VALUE(host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE);
  EXPECT_SAME_VALUE(event_interprocess, CU_EVENT_INTERPROCESS);
  EXPECT_SAME_VALUE(host_alloc_mapped, CU_MEMHOSTALLOC_DEVICEMAP);
  EXPECT_SAME_VALUE(host_alloc_write_combined, CU_MEMHOSTALLOC_WRITECOMBINED);
  EXPECT_SAME_VALUE(attach_global, CU_MEM_ATTACH_GLOBAL);
  EXPECT_SAME_VALUE(attach_host, CU_MEM_ATTACH_HOST);
  EXPECT_SAME_VALUE(attach_single, CU_MEM_ATTACH_SINGLE);
  EXPECT_SAME_VALUE(array_layered, CUDA_ARRAY3D_LAYERED);
  EXPECT_SAME_VALUE(array_surface, CUDA_ARRAY3D_SURFACE_LDST);
  EXPECT_SAME_VALUE(array_cubemap, CUDA_ARRAY3D_CUBEMAP);
  EXPECT_SAME_VALUE(array_gather, CUDA_ARRAY3D_TEXTURE_GATHER);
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

TEST(DriverAbi, ArraysBoxesAndIpcHandles) {
  EXPECT_EQ(sizeof(IpcHandle), sizeof(CUipcMemHandle));
  EXPECT_EQ(sizeof(IpcHandle), sizeof(CUipcEventHandle));
  EXPECT_EQ(sizeof(Uuid), sizeof(CUuuid));
  EXPECT_EQ(sizeof(ArrayDescriptor), sizeof(CUDA_ARRAY3D_DESCRIPTOR));
  EXPECT_EQ(sizeof(BoxCopy), sizeof(CUDA_MEMCPY3D));
#define EXPECT_FIELD(ours, theirs) \
  EXPECT_EQ(offsetof(ArrayDescriptor, ours), offsetof(CUDA_ARRAY3D_DESCRIPTOR, theirs))
  EXPECT_FIELD(width, Width);
  EXPECT_FIELD(height, Height);
  EXPECT_FIELD(depth, Depth);
  EXPECT_FIELD(format, Format);
  EXPECT_FIELD(channels, NumChannels);
  EXPECT_FIELD(flags, Flags);
#undef EXPECT_FIELD
#define EXPECT_FIELD(ours, theirs) \
  EXPECT_EQ(offsetof(BoxCopy, ours), offsetof(CUDA_MEMCPY3D, theirs))
#define EXPECT_AT_BOTH_ENDS(ours, theirs) \
  EXPECT_FIELD(from.ours, src##theirs);   \
  EXPECT_FIELD(to.ours, dst##theirs)
  EXPECT_AT_BOTH_ENDS(x_bytes, XInBytes);
  EXPECT_AT_BOTH_ENDS(y, Y);
  EXPECT_AT_BOTH_ENDS(z, Z);
  EXPECT_AT_BOTH_ENDS(level, LOD);
  EXPECT_AT_BOTH_ENDS(type, MemoryType);
  EXPECT_AT_BOTH_ENDS(host, Host);
  EXPECT_AT_BOTH_ENDS(device, Device);
  EXPECT_AT_BOTH_ENDS(array, Array);
  EXPECT_AT_BOTH_ENDS(pitch, Pitch);
  EXPECT_AT_BOTH_ENDS(height, Height);
  EXPECT_FIELD(width_bytes, WidthInBytes);
  EXPECT_FIELD(height, Height);
  EXPECT_FIELD(depth, Depth);
#undef EXPECT_AT_BOTH_ENDS
#undef EXPECT_FIELD
}

TEST(DriverAbi, TheCpuDriverHasEveryFunction) {
#define EXPECT_PRESENT(member, symbol, parameters) EXPECT_TRUE(cpu::table().member) << #symbol;
  CUKILN_DRIVER_FUNCTIONS(EXPECT_PRESENT)
#undef EXPECT_PRESENT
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

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // PyCUDA offers some such calls.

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
