#pragma once

// The part of ONNX Runtime's stable C interface that we use. Its headers are not on PyPI, so
// tests/cpp/onnxruntime/abi_check.cpp holds this file to them.

#include <cstddef>
#include <cstdint>

namespace cukiln::ort {

/// Release 1.19's, the first that takes an output's dtype from shape inference.
inline constexpr std::uint32_t api_version = 19;

struct Allocator;
struct Domain;
struct InferenceContext;
struct KernelContext;
struct KernelInfo;
struct MemoryInfo;
struct NodeAttribute;
struct SessionOptions;
struct Status;  ///< A failure. Success is a null pointer.
struct TensorInfo;
struct TypeInfo;
struct Value;

enum class ErrorCode : unsigned { failure = 1, invalid_argument = 2 };
enum class AttributeType : unsigned { string = 5 };
enum class MemoryType : int { providers_own = 0 };
enum class Arity : unsigned { variadic = 2 };

enum class ElementType : unsigned {
  any = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// One kind of node, for one provider. Null members are optional.
struct CustomOp {
  std::uint32_t version = api_version;
  void* unused_create = nullptr;
  const char* (*name)(const CustomOp*) = nullptr;
  const char* (*provider)(const CustomOp*) = nullptr;
  ElementType (*input_type)(const CustomOp*, std::size_t) = nullptr;
  std::size_t (*input_count)(const CustomOp*) = nullptr;
  ElementType (*output_type)(const CustomOp*, std::size_t) = nullptr;
  std::size_t (*output_count)(const CustomOp*) = nullptr;
  void* unused_compute = nullptr;
  void (*destroy)(void* kernel) = nullptr;
  Arity (*input_arity)(const CustomOp*, std::size_t) = nullptr;
  Arity (*output_arity)(const CustomOp*, std::size_t) = nullptr;
  MemoryType (*input_memory)(const CustomOp*, std::size_t) = nullptr;
  int (*fewest_inputs)(const CustomOp*) = nullptr;
  int (*inputs_are_alike)(const CustomOp*) = nullptr;
  int (*fewest_outputs)(const CustomOp*) = nullptr;
  int (*outputs_are_alike)(const CustomOp*) = nullptr;
  Status* (*create)(const CustomOp*, const struct Table*, const KernelInfo*, void**) = nullptr;
  Status* (*compute)(void* kernel, KernelContext*) = nullptr;
  Status* (*infer)(const CustomOp*, InferenceContext*) = nullptr;
  void* unused_versions_and_aliases[6] = {};
};

/// What ONNX Runtime passes to a library.
struct Entry {
  const Table* (*table)(std::uint32_t version);
  const char* (*release)();
};

template <std::size_t Position, class Signature>
struct Slot {};

/// Hundreds of function pointers. Later releases only add to the end.
struct Table {
  template <std::size_t Position, class Signature>
  Signature* operator[](Slot<Position, Signature>) const {
    return reinterpret_cast<Signature* const*>(this)[Position];
  }
};

namespace slot {

template <std::size_t Position, class... Parameters>
using Fallible = Slot<Position, Status*(Parameters...)>;
using std::int64_t, std::size_t;

constexpr Slot<0, Status*(ErrorCode, const char*)> create_status;
constexpr Slot<2, const char*(const Status*)> status_message;
constexpr Slot<93, void(Status*)> release_status;

constexpr Fallible<26, const char*, Domain**> create_domain;
constexpr Fallible<27, Domain*, const CustomOp*> add_to_domain;
constexpr Fallible<28, SessionOptions*, Domain*> add_domain;
constexpr Fallible<130, SessionOptions*, const char*, const char*> add_setting;
constexpr Fallible<237, const SessionOptions*, const char*, int*> has_setting;

constexpr Fallible<55, const TypeInfo*, const TensorInfo**> as_tensor_info;
constexpr Fallible<57, TensorInfo**> create_tensor_info;
constexpr Fallible<58, TensorInfo*, ElementType> set_element_type;
constexpr Fallible<59, TensorInfo*, const int64_t*, size_t> set_extents;
constexpr Fallible<271, TensorInfo*, const char**, size_t> set_symbols;
constexpr Fallible<60, const TensorInfo*, ElementType*> element_type;
constexpr Fallible<61, const TensorInfo*, size_t*> rank;
constexpr Fallible<62, const TensorInfo*, int64_t*, size_t> extents;
constexpr Fallible<63, const TensorInfo*, const char**, size_t> symbols;
constexpr Slot<98, void(TypeInfo*)> release_type_info;
constexpr Slot<99, void(TensorInfo*)> release_tensor_info;

constexpr Fallible<87, const KernelInfo*, const char*, char*, size_t*> node_string;
constexpr Fallible<230, const KernelInfo*, size_t*> node_input_count;
constexpr Fallible<231, const KernelInfo*, size_t*> node_output_count;
constexpr Fallible<234, const KernelInfo*, size_t, TypeInfo**> node_input_type;
constexpr Fallible<235, const KernelInfo*, size_t, TypeInfo**> node_output_type;
constexpr Fallible<244, const KernelInfo*, char*, size_t*> node_name;
constexpr Fallible<278, const KernelInfo*, MemoryType, Allocator**> node_allocator;
constexpr Fallible<77, const Allocator*, const MemoryInfo**> allocator_memory;
constexpr Fallible<72, const MemoryInfo*, int*> memory_ordinal;
constexpr Slot<132, void(Allocator*)> release_allocator;

constexpr Fallible<90, const KernelContext*, size_t, const Value**> input;
constexpr Fallible<91, KernelContext*, size_t, const int64_t*, size_t, Value**> output;
constexpr Fallible<193, const KernelContext*, void**> stream;
constexpr Fallible<51, Value*, void**> value_data;
constexpr Fallible<65, const Value*, TensorInfo**> value_info;

constexpr Fallible<267, const InferenceContext*, size_t*> inference_input_count;
constexpr Fallible<268, const InferenceContext*, size_t, TensorInfo**> inference_input;
constexpr Fallible<269, const InferenceContext*, const char*, const NodeAttribute**> attribute;
constexpr Fallible<270, const InferenceContext*, size_t, const TensorInfo*> set_inferred_output;
constexpr Fallible<272, const NodeAttribute*, AttributeType, void*, size_t, size_t*> read_attribute;

}  // namespace slot

}  // namespace cukiln::ort
