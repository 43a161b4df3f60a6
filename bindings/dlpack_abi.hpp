#pragma once

// The binary interface of DLPack 1.x, as far as we use it.

#include <cstdint>

namespace cukiln::dlpack {

enum class DeviceType : std::int32_t {
  none = 0,
  cpu = 1,
  cuda = 2,
  cuda_host = 3,
  cuda_managed = 13
};

enum class TypeCode : std::uint8_t {
  integer = 0,
  unsigned_integer = 1,
  real = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
};

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct Tensor {
  void* data;
  DeviceType device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< In elements. Null means C-contiguous.
  std::uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_capsule_name = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_capsule_name = "used_dltensor_versioned";

  Version version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

/// A producer's table of C functions, which skips Python. They give 0, or set a Python error.
struct ExchangeApi {
  static constexpr const char* capsule_name = "dlpack_exchange_api";

  Version version;
  const void* older_table;
  const void* allocate;
  const void* export_managed;
  const void* import_managed;
  int (*describe)(void* python_object, Tensor* out);
  int (*current_stream)(DeviceType device_type, std::int32_t device_id, void** out);
};

}  // namespace cukiln::dlpack
