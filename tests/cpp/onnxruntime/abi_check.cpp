// Holds plugins/onnxruntime/abi.hpp, which is written by hand, to the real header. It passes by
// compiling.

#include <onnxruntime_c_api.h>

#include <type_traits>

#include "abi.hpp"

namespace cukiln::ort {
namespace {

/// A type of ours, as the header spells it.
template <class T>
struct Translated : std::type_identity<T> {};
template <class T>
using Theirs = Translated<T>::type;
template <class T>
struct Translated<const T> : std::type_identity<const Theirs<T>> {};
template <class T>
struct Translated<T*> : std::type_identity<Theirs<T>*> {};
template <class Result, class... Parameters>
struct Translated<Result(Parameters...)>
    : std::type_identity<Theirs<Result>(Theirs<Parameters>...)> {};

#define SAME_TYPE(ours, theirs) \
  template <>                   \
  struct Translated<ours> : std::type_identity<theirs> {}

SAME_TYPE(Allocator, OrtAllocator);
SAME_TYPE(Arity, OrtCustomOpInputOutputCharacteristic);
SAME_TYPE(AttributeType, OrtOpAttrType);
SAME_TYPE(CustomOp, OrtCustomOp);
SAME_TYPE(Domain, OrtCustomOpDomain);
SAME_TYPE(ElementType, ONNXTensorElementDataType);
SAME_TYPE(ErrorCode, OrtErrorCode);
SAME_TYPE(InferenceContext, OrtShapeInferContext);
SAME_TYPE(KernelContext, OrtKernelContext);
SAME_TYPE(KernelInfo, OrtKernelInfo);
SAME_TYPE(MemoryInfo, OrtMemoryInfo);
SAME_TYPE(MemoryType, OrtMemType);
SAME_TYPE(NodeAttribute, OrtOpAttr);
SAME_TYPE(SessionOptions, OrtSessionOptions);
SAME_TYPE(Status, OrtStatus);
SAME_TYPE(Table, OrtApi);
SAME_TYPE(TensorInfo, OrtTensorTypeAndShapeInfo);
SAME_TYPE(TypeInfo, OrtTypeInfo);
SAME_TYPE(Value, OrtValue);

template <class Enum>
constexpr bool same_value(Enum ours, Theirs<Enum> theirs) {
  return sizeof ours == sizeof theirs && static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(same_value(ErrorCode::failure, ORT_FAIL));
static_assert(same_value(ErrorCode::invalid_argument, ORT_INVALID_ARGUMENT));
static_assert(same_value(AttributeType::string, ORT_OP_ATTR_STRING));
static_assert(same_value(MemoryType::providers_own, OrtMemTypeDefault));
static_assert(same_value(Arity::variadic, INPUT_OUTPUT_VARIADIC));

#define SAME_ELEMENT(ours, theirs) \
  static_assert(same_value(ElementType::ours, ONNX_TENSOR_ELEMENT_DATA_TYPE_##theirs))

SAME_ELEMENT(any, UNDEFINED);
SAME_ELEMENT(float32, FLOAT);
SAME_ELEMENT(uint8, UINT8);
SAME_ELEMENT(int8, INT8);
SAME_ELEMENT(uint16, UINT16);
SAME_ELEMENT(int16, INT16);
SAME_ELEMENT(int32, INT32);
SAME_ELEMENT(int64, INT64);
SAME_ELEMENT(string, STRING);
SAME_ELEMENT(boolean, BOOL);
SAME_ELEMENT(float16, FLOAT16);
SAME_ELEMENT(float64, DOUBLE);
SAME_ELEMENT(uint32, UINT32);
SAME_ELEMENT(uint64, UINT64);
SAME_ELEMENT(bfloat16, BFLOAT16);

// The conversion may drop `noexcept`, and nothing else.
#define SAME_MEMBER(Struct, ours, TheirStruct, theirs)           \
  static_assert(                                                 \
      offsetof(Struct, ours) == offsetof(TheirStruct, theirs) && \
      std::is_convertible_v<decltype(TheirStruct::theirs), Theirs<decltype(Struct::ours)>>)
#define SAME_IN_OP(ours, theirs) SAME_MEMBER(CustomOp, ours, OrtCustomOp, theirs)

static_assert(sizeof(Entry) == sizeof(OrtApiBase));
SAME_MEMBER(Entry, table, OrtApiBase, GetApi);
SAME_MEMBER(Entry, release, OrtApiBase, GetVersionString);

static_assert(api_version <= ORT_API_VERSION);
static_assert(sizeof(CustomOp) == sizeof(OrtCustomOp));
static_assert(std::is_same_v<decltype(CustomOp::version), decltype(OrtCustomOp::version)>);
SAME_IN_OP(version, version);
SAME_IN_OP(name, GetName);
SAME_IN_OP(provider, GetExecutionProviderType);
SAME_IN_OP(input_type, GetInputType);
SAME_IN_OP(input_count, GetInputTypeCount);
SAME_IN_OP(output_type, GetOutputType);
SAME_IN_OP(output_count, GetOutputTypeCount);
SAME_IN_OP(destroy, KernelDestroy);
SAME_IN_OP(input_arity, GetInputCharacteristic);
SAME_IN_OP(output_arity, GetOutputCharacteristic);
SAME_IN_OP(input_memory, GetInputMemoryType);
SAME_IN_OP(fewest_inputs, GetVariadicInputMinArity);
SAME_IN_OP(inputs_are_alike, GetVariadicInputHomogeneity);
SAME_IN_OP(fewest_outputs, GetVariadicOutputMinArity);
SAME_IN_OP(outputs_are_alike, GetVariadicOutputHomogeneity);
SAME_IN_OP(create, CreateKernelV2);
SAME_IN_OP(compute, KernelComputeV2);
SAME_IN_OP(infer, InferOutputShapeFn);

template <class Pointer, std::size_t Position, class Signature>
constexpr bool is_slot(Slot<Position, Signature>, std::size_t offset) {
  return offset == Position * sizeof(void*) && std::is_convertible_v<Pointer, Theirs<Signature>*>;
}

#define SAME_SLOT(ours, theirs) \
  static_assert(is_slot<decltype(OrtApi::theirs)>(slot::ours, offsetof(OrtApi, theirs)))

SAME_SLOT(create_status, CreateStatus);
SAME_SLOT(status_message, GetErrorMessage);
SAME_SLOT(release_status, ReleaseStatus);
SAME_SLOT(create_domain, CreateCustomOpDomain);
SAME_SLOT(add_to_domain, CustomOpDomain_Add);
SAME_SLOT(add_domain, AddCustomOpDomain);
SAME_SLOT(add_setting, AddSessionConfigEntry);
SAME_SLOT(has_setting, HasSessionConfigEntry);
SAME_SLOT(as_tensor_info, CastTypeInfoToTensorInfo);
SAME_SLOT(create_tensor_info, CreateTensorTypeAndShapeInfo);
SAME_SLOT(set_element_type, SetTensorElementType);
SAME_SLOT(set_extents, SetDimensions);
SAME_SLOT(set_symbols, SetSymbolicDimensions);
SAME_SLOT(element_type, GetTensorElementType);
SAME_SLOT(rank, GetDimensionsCount);
SAME_SLOT(extents, GetDimensions);
SAME_SLOT(symbols, GetSymbolicDimensions);
SAME_SLOT(release_type_info, ReleaseTypeInfo);
SAME_SLOT(release_tensor_info, ReleaseTensorTypeAndShapeInfo);
SAME_SLOT(node_string, KernelInfoGetAttribute_string);
SAME_SLOT(node_input_count, KernelInfo_GetInputCount);
SAME_SLOT(node_output_count, KernelInfo_GetOutputCount);
SAME_SLOT(node_input_type, KernelInfo_GetInputTypeInfo);
SAME_SLOT(node_output_type, KernelInfo_GetOutputTypeInfo);
SAME_SLOT(node_name, KernelInfo_GetNodeName);
SAME_SLOT(node_allocator, KernelInfoGetAllocator);
SAME_SLOT(allocator_memory, AllocatorGetInfo);
SAME_SLOT(memory_ordinal, MemoryInfoGetId);
SAME_SLOT(release_allocator, ReleaseAllocator);
SAME_SLOT(input, KernelContext_GetInput);
SAME_SLOT(output, KernelContext_GetOutput);
SAME_SLOT(stream, KernelContext_GetGPUComputeStream);
SAME_SLOT(value_data, GetTensorMutableData);
SAME_SLOT(value_info, GetTensorTypeAndShape);
SAME_SLOT(inference_input_count, ShapeInferContext_GetInputCount);
SAME_SLOT(inference_input, ShapeInferContext_GetInputTypeShape);
SAME_SLOT(attribute, ShapeInferContext_GetAttribute);
SAME_SLOT(set_inferred_output, ShapeInferContext_SetOutputTypeShape);
SAME_SLOT(read_attribute, ReadOpAttr);

}  // namespace
}  // namespace cukiln::ort
