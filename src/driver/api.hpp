#pragma once

// The part of the CUDA driver API that cukiln uses. Values and layouts are those of cuda.h, which a
// test holds them to; declaring them here lets the library build with no toolkit.

#include <cstddef>
#include <cstdint>

namespace cukiln::driver {

enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  deinitialized = 4,
  stub_library = 34,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  uncorrectable_ecc = 214,
  unsupported_limit = 215,
  peer_access_unsupported = 217,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  invalid_source = 300,
  file_not_found = 301,
  invalid_handle = 400,
  illegal_state = 401,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  launch_incompatible_texturing = 703,
  peer_access_already_enabled = 704,
  peer_access_not_enabled = 705,
  assertion_failed = 710,
  host_memory_already_registered = 712,
  host_memory_not_registered = 713,
  hardware_stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  not_supported = 801,
  capture_unsupported = 900,
  capture_invalidated = 901,
  timeout = 909,  ///< A wait was given up. See support/interruption.hpp.
  unknown = 999,
};

using Address = std::uint64_t;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Pool = struct OpaquePool*;
using Graph = struct OpaqueGraph*;
using Executable = struct OpaqueExecutable*;
using CudaArray = struct OpaqueCudaArray*;

/// Stream handles with a fixed meaning. Null is the legacy stream too.
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;

inline constexpr unsigned context_map_host = 8;  ///< Always on, and the primary context refuses it.
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned event_interprocess = 4;
inline constexpr unsigned host_alloc_portable = 1;
inline constexpr unsigned host_alloc_mapped = 2;
inline constexpr unsigned host_alloc_write_combined = 4;
inline constexpr unsigned attach_global = 1;
inline constexpr unsigned attach_host = 2;
inline constexpr unsigned attach_single = 4;
inline constexpr unsigned array_layered = 1;
inline constexpr unsigned array_surface = 2;
inline constexpr unsigned array_cubemap = 4;
inline constexpr unsigned array_gather = 8;

/// Keys in the `extra` list of a launch.
inline constexpr std::uintptr_t launch_buffer_pointer = 1;
inline constexpr std::uintptr_t launch_buffer_size = 2;

enum class DeviceAttribute : int {
  max_threads_per_block = 1,
  max_block_x = 2,
  max_block_y = 3,
  max_block_z = 4,
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  max_shared_per_block = 8,
  constant_bytes = 9,
  warp_size = 10,
  max_pitch = 11,
  registers_per_block = 12,
  clock_kilohertz = 13,
  texture_alignment = 14,
  overlaps_copies = 15,
  multiprocessors = 16,
  kernel_time_limit = 17,
  integrated = 18,
  maps_host_memory = 19,
  compute_mode = 20,
  texture_1d_width = 21,
  texture_2d_width = 22,
  texture_2d_height = 23,
  texture_3d_width = 24,
  texture_3d_height = 25,
  texture_3d_depth = 26,
  layered_2d_width = 27,
  layered_2d_height = 28,
  layered_2d_layers = 29,
  surface_alignment = 30,
  concurrent_kernels = 31,
  ecc_enabled = 32,
  pci_bus = 33,
  pci_device = 34,
  tcc_driver = 35,
  memory_kilohertz = 36,
  memory_bus_bits = 37,
  cache_bytes = 38,
  resident_threads = 39,
  copy_engines = 40,
  unified_addressing = 41,
  layered_1d_width = 42,
  layered_1d_layers = 43,
  pci_domain = 50,
  texture_pitch_alignment = 51,
  capability_major = 75,
  capability_minor = 76,
  caches_global_memory = 79,
  caches_local_memory = 80,
  resident_shared_bytes = 81,
  resident_registers = 82,
  managed_memory = 83,
  host_atomics = 86,
  single_to_double_speed = 87,
  concurrent_managed_access = 89,
  preemption = 90,
  registered_at_host_address = 91,
  cooperative_launch = 95,
  cooperative_across_devices = 96,
  max_shared_per_block_opt_in = 97,
  registers_host_memory = 99,
  managed_without_migration = 101,
  resident_blocks = 106,
  reserved_shared_per_block = 111,
  memory_pools_supported = 115,
  sync_domains = 126,
  numa_node = 131,
  host_numa_node = 134,
};

enum class FunctionAttribute : int {
  max_threads_per_block = 0,
  static_shared_bytes = 1,
  constant_bytes = 2,
  local_bytes = 3,
  registers = 4,
  ptx_version = 5,
  binary_version = 6,
  caches_global_loads = 7,
  max_dynamic_shared_bytes = 8,
  shared_carveout = 9,
  needs_cluster_size = 10,
  cluster_width = 11,
  cluster_height = 12,
  cluster_depth = 13,
  allows_large_clusters = 14,
  cluster_scheduling = 15,
};

enum class PointerAttribute : int {
  memory_type = 2,
  host_pointer = 4,
  is_managed = 8,
  device_ordinal = 9
};
enum class PoolAttribute : int { release_threshold = 4 };
enum class CaptureMode : int { relaxed = 2 };
enum class CaptureStatus : int { none, active, invalidated };
enum class JitOption : int { error_log = 5, error_log_size = 6 };

struct PoolProperties {
  int allocation_type = 1;  // Pinned, the only kind that is not managed.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device = 0;
  void* security_attributes = nullptr;
  unsigned char reserved[64] = {};
};

enum class Limit : int {
  stack_bytes = 0,
  printf_bytes = 1,
  heap_bytes = 2,
  sync_depth = 3,
  pending_launches = 4,
  fetch_granularity = 5,
  persisting_cache_bytes = 6,
};

enum class MemoryType : int { host = 1, device = 2, array = 3, unified = 4 };

/// What another process needs to open an allocation or an event.
struct IpcHandle {
  char bytes[64];
};

struct Uuid {
  unsigned char bytes[16];
};

struct ArrayDescriptor {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
  int format = 0;
  unsigned channels = 0;
  unsigned flags = 0;
};

/// A box of bytes to copy. `type` says which of an end's three addresses counts.
struct BoxCopy {
  struct End {
    std::size_t x_bytes = 0;
    std::size_t y = 0;
    std::size_t z = 0;
    std::size_t level = 0;
    MemoryType type = {};  // NOLINT(bugprone-invalid-enum-default-initialization)
    void* host = nullptr;
    Address device = 0;
    CudaArray array = nullptr;
    void* reserved = nullptr;
    std::size_t pitch = 0;
    std::size_t height = 0;
  };

  End from;
  End to;
  std::size_t width_bytes = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
};

// Each entry is (member, exported symbol, parameters).
#define CUKILN_DRIVER_FUNCTIONS(X)                                                                 \
  X(init, cuInit, (unsigned flags))                                                                \
  X(version, cuDriverGetVersion, (int* version))                                                   \
  X(error_name, cuGetErrorName, (Status status, const char** name))                                \
  X(error_text, cuGetErrorString, (Status status, const char** text))                              \
  X(device_count, cuDeviceGetCount, (int* count))                                                  \
  X(device_get, cuDeviceGet, (int* device, int ordinal))                                           \
  X(device_name, cuDeviceGetName, (char* name, int capacity, int device))                          \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t* bytes, int device))                          \
  X(device_attribute, cuDeviceGetAttribute, (int* value, DeviceAttribute which, int device))       \
  X(device_uuid, cuDeviceGetUuid_v2, (Uuid * uuid, int device))                                    \
  X(device_pci_id, cuDeviceGetPCIBusId, (char* id, int capacity, int device))                      \
  X(device_by_pci_id, cuDeviceGetByPCIBusId, (int* device, const char* id))                        \
  X(device_reaches_peer, cuDeviceCanAccessPeer, (int* reaches, int device, int peer))              \
  X(context_retain_primary, cuDevicePrimaryCtxRetain, (Context * context, int device))             \
  X(context_current, cuCtxGetCurrent, (Context * context))                                         \
  X(context_device, cuCtxGetDevice, (int* device))                                                 \
  X(context_set, cuCtxSetCurrent, (Context context))                                               \
  X(context_push, cuCtxPushCurrent_v2, (Context context))                                          \
  X(context_pop, cuCtxPopCurrent_v2, (Context * context))                                          \
  X(context_synchronize, cuCtxSynchronize, ())                                                     \
  X(context_set_flags, cuDevicePrimaryCtxSetFlags_v2, (int device, unsigned flags))                \
  X(context_version, cuCtxGetApiVersion, (Context context, unsigned* version))                     \
  X(context_limit, cuCtxGetLimit, (std::size_t* value, Limit which))                               \
  X(context_set_limit, cuCtxSetLimit, (Limit which, std::size_t value))                            \
  X(context_cache_config, cuCtxGetCacheConfig, (int* config))                                      \
  X(context_set_cache_config, cuCtxSetCacheConfig, (int config))                                   \
  X(context_shared_config, cuCtxGetSharedMemConfig, (int* config))                                 \
  X(context_set_shared_config, cuCtxSetSharedMemConfig, (int config))                              \
  X(context_enable_peer, cuCtxEnablePeerAccess, (Context peer, unsigned flags))                    \
  X(context_disable_peer, cuCtxDisablePeerAccess, (Context peer))                                  \
  X(profiler_start, cuProfilerStart, ())                                                           \
  X(profiler_stop, cuProfilerStop, ())                                                             \
  X(memory_info, cuMemGetInfo_v2, (std::size_t* free, std::size_t* total))                         \
  X(allocate, cuMemAlloc_v2, (Address * address, std::size_t bytes))                               \
  X(free, cuMemFree_v2, (Address address))                                                         \
  X(allocate_host, cuMemHostAlloc, (void** pointer, std::size_t bytes, unsigned flags))            \
  X(free_host, cuMemFreeHost, (void* pointer))                                                     \
  X(allocate_pitched, cuMemAllocPitch_v2,                                                          \
    (Address * at, std::size_t* pitch, std::size_t width, std::size_t rows, unsigned access))      \
  X(allocate_managed, cuMemAllocManaged, (Address * address, std::size_t bytes, unsigned flags))   \
  X(attach_managed, cuStreamAttachMemAsync,                                                        \
    (Stream to, Address address, std::size_t bytes, unsigned flags))                               \
  X(address_range, cuMemGetAddressRange_v2, (Address * base, std::size_t* bytes, Address at))      \
  X(host_register, cuMemHostRegister_v2, (void* pointer, std::size_t bytes, unsigned flags))       \
  X(host_unregister, cuMemHostUnregister, (void* pointer))                                         \
  X(host_device_address, cuMemHostGetDevicePointer_v2,                                             \
    (Address * address, void* pointer, unsigned flags))                                            \
  X(host_flags, cuMemHostGetFlags, (unsigned* flags, void* pointer))                               \
  X(pointer_attribute, cuPointerGetAttribute, (void* value, PointerAttribute which, Address at))   \
  X(pointer_attributes, cuPointerGetAttributes,                                                    \
    (unsigned count, PointerAttribute* which, void** values, Address at))                          \
  X(pool_create, cuMemPoolCreate, (Pool * pool, const PoolProperties* properties))                 \
  X(pool_set, cuMemPoolSetAttribute, (Pool pool, PoolAttribute which, void* value))                \
  X(pool_trim, cuMemPoolTrimTo, (Pool pool, std::size_t keep))                                     \
  X(pool_allocate, cuMemAllocFromPoolAsync,                                                        \
    (Address * address, std::size_t bytes, Pool pool, Stream stream))                              \
  X(pool_free, cuMemFreeAsync, (Address address, Stream stream))                                   \
  X(upload, cuMemcpyHtoDAsync_v2, (Address to, const void* from, std::size_t bytes, Stream on))    \
  X(download, cuMemcpyDtoHAsync_v2, (void* to, Address from, std::size_t bytes, Stream on))        \
  X(copy, cuMemcpyDtoDAsync_v2, (Address to, Address from, std::size_t bytes, Stream on))          \
  X(copy_peer, cuMemcpyPeerAsync,                                                                  \
    (Address to, Context to_context, Address from, Context from_context, std::size_t bytes,        \
     Stream on))                                                                                   \
  X(fill, cuMemsetD8Async, (Address to, unsigned char value, std::size_t bytes, Stream on))        \
  X(copy_box, cuMemcpy3DAsync_v2, (const BoxCopy* box, Stream on))                                 \
  X(fill_16, cuMemsetD16Async, (Address to, unsigned short value, std::size_t count, Stream on))   \
  X(fill_32, cuMemsetD32Async, (Address to, unsigned value, std::size_t count, Stream on))         \
  X(fill_rows, cuMemsetD2D8Async,                                                                  \
    (Address to, std::size_t pitch, unsigned char value, std::size_t width, std::size_t rows,      \
     Stream on))                                                                                   \
  X(fill_rows_16, cuMemsetD2D16Async,                                                              \
    (Address to, std::size_t pitch, unsigned short value, std::size_t width, std::size_t rows,     \
     Stream on))                                                                                   \
  X(fill_rows_32, cuMemsetD2D32Async,                                                              \
    (Address to, std::size_t pitch, unsigned value, std::size_t width, std::size_t rows,           \
     Stream on))                                                                                   \
  X(array_create, cuArray3DCreate_v2, (CudaArray * array, const ArrayDescriptor* descriptor))      \
  X(array_destroy, cuArrayDestroy, (CudaArray array))                                              \
  X(array_descriptor, cuArray3DGetDescriptor_v2, (ArrayDescriptor * descriptor, CudaArray array))  \
  X(ipc_export_memory, cuIpcGetMemHandle, (IpcHandle * handle, Address address))                   \
  X(ipc_open_memory, cuIpcOpenMemHandle_v2, (Address * address, IpcHandle handle, unsigned flags)) \
  X(ipc_close_memory, cuIpcCloseMemHandle, (Address address))                                      \
  X(ipc_export_event, cuIpcGetEventHandle, (IpcHandle * handle, Event event))                      \
  X(ipc_open_event, cuIpcOpenEventHandle, (Event * event, IpcHandle handle))                       \
  X(stream_create, cuStreamCreate, (Stream * stream, unsigned flags))                              \
  X(stream_destroy, cuStreamDestroy_v2, (Stream stream))                                           \
  X(stream_query, cuStreamQuery, (Stream stream))                                                  \
  X(stream_synchronize, cuStreamSynchronize, (Stream stream))                                      \
  X(stream_wait, cuStreamWaitEvent, (Stream stream, Event event, unsigned flags))                  \
  X(capture_begin, cuStreamBeginCapture_v2, (Stream stream, CaptureMode mode))                     \
  X(capture_status, cuStreamIsCapturing, (Stream stream, CaptureStatus * status))                  \
  X(capture_end, cuStreamEndCapture, (Stream stream, Graph * graph))                               \
  X(graph_destroy, cuGraphDestroy, (Graph graph))                                                  \
  X(graph_instantiate, cuGraphInstantiateWithFlags,                                                \
    (Executable * executable, Graph graph, unsigned long long flags))                              \
  X(graph_launch, cuGraphLaunch, (Executable executable, Stream stream))                           \
  X(executable_destroy, cuGraphExecDestroy, (Executable executable))                               \
  X(event_create, cuEventCreate, (Event * event, unsigned flags))                                  \
  X(event_destroy, cuEventDestroy_v2, (Event event))                                               \
  X(event_record, cuEventRecord, (Event event, Stream stream))                                     \
  X(event_query, cuEventQuery, (Event event))                                                      \
  X(event_synchronize, cuEventSynchronize, (Event event))                                          \
  X(event_elapsed, cuEventElapsedTime, (float* milliseconds, Event start, Event end))              \
  X(module_load, cuModuleLoadDataEx,                                                               \
    (Module * module, const void* image, unsigned count, JitOption* options, void** values))       \
  X(module_unload, cuModuleUnload, (Module module))                                                \
  X(module_function, cuModuleGetFunction, (Function * function, Module in, const char* name))      \
  X(module_function_count, cuModuleGetFunctionCount, (unsigned* count, Module module))             \
  X(module_functions, cuModuleEnumerateFunctions, (Function * all, unsigned count, Module in))     \
  X(module_variable, cuModuleGetGlobal_v2,                                                         \
    (Address * address, std::size_t* bytes, Module module, const char* name))                      \
  X(function_name, cuFuncGetName, (const char** name, Function function))                          \
  X(function_parameter, cuFuncGetParamInfo,                                                        \
    (Function function, std::size_t index, std::size_t* offset, std::size_t* size))                \
  X(function_attribute, cuFuncGetAttribute, (int* value, FunctionAttribute which, Function of))    \
  X(function_set, cuFuncSetAttribute, (Function function, FunctionAttribute which, int value))     \
  X(function_set_cache_config, cuFuncSetCacheConfig, (Function function, int config))              \
  X(function_occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor,                               \
    (int* blocks, Function function, int threads, std::size_t shared_bytes))                       \
  X(launch_cooperative, cuLaunchCooperativeKernel,                                                 \
    (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,       \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** parameters)) \
  X(launch, cuLaunchKernel,                                                                        \
    (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,       \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** parameters,  \
     void** extra))

/// One driver's functions: NVIDIA's, or the CPU driver's.
struct Table {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a name and a parameter list.
#define CUKILN_DECLARE(member, symbol, parameters) Status(*member) parameters = nullptr;
  CUKILN_DRIVER_FUNCTIONS(CUKILN_DECLARE)
#undef CUKILN_DECLARE

  /// Our one addition: what more the driver knows about the last failure that it returned to this
  /// thread, or "". The text lasts until the thread's next call.
  const char* (*fault_detail)() = nullptr;
};

}  // namespace cukiln::driver
