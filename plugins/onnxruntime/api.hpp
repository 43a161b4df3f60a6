#pragma once

// Calls into ONNX Runtime, with exceptions and ownership, and its types as ours.

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "abi.hpp"
#include "cukiln/error.hpp"
#include "ops/tensor.hpp"
#include "support/format.hpp"

namespace cukiln::ort {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Api {
 public:
  explicit Api(const Table& table) : table_(&table) {}

  /// The message, if the call fails.
  template <class Slot, class... Arguments>
  std::optional<std::string> attempt(Slot slot, Arguments... arguments) const {
    const auto status = own((*table_)[slot](arguments...), slot::release_status);
    if (!status) return {};
    return (*table_)[slot::status_message](status.get());
  }

  template <class Slot, class... Arguments>
  void call(Slot slot, Arguments... arguments) const {
    if (const auto message = attempt(slot, arguments...)) throw Error(*message);
  }

  /// For a function whose last parameter receives its result.
  template <class Result, class Slot, class... Arguments>
  Result get(Slot slot, Arguments... arguments) const {
    Result result{};
    call(slot, arguments..., &result);
    return result;
  }

  /// For a function that first tells the size of a string, with its terminator, and then copies it.
  template <class Slot, class... Arguments>
  std::string text(Slot slot, Arguments... arguments) const {
    auto size = get<std::size_t>(slot, arguments..., nullptr);
    std::string text(size, '\0');
    call(slot, arguments..., text.data(), &size);
    text.resize(size - 1);
    return text;
  }

  template <class T, class Slot>
  Owned<T> own(T* object, Slot release) const {
    return {object, (*table_)[release]};
  }

  /// Does work for ONNX Runtime, which takes a status and must meet no exception.
  template <class Work>
  Status* guard(const Work& work) const noexcept {
    const auto create = (*table_)[slot::create_status];
    try {
      work();
      return nullptr;
    } catch (const ArgumentError& error) {
      return create(ErrorCode::invalid_argument, error.what());
    } catch (const std::exception& error) {
      return create(ErrorCode::failure, error.what());
    }
  }

 private:
  const Table* table_;
};

inline constexpr std::pair<ElementType, DType> dtypes[] = {
    {ElementType::float32, dtype_of<float>()},
    {ElementType::float16, float16},
    {ElementType::bfloat16, bfloat16},
    {ElementType::float64, dtype_of<double>()},
    {ElementType::boolean, dtype_of<bool>()},
    {ElementType::int8, dtype_of<std::int8_t>()},
    {ElementType::int16, dtype_of<std::int16_t>()},
    {ElementType::int32, dtype_of<std::int32_t>()},
    {ElementType::int64, dtype_of<std::int64_t>()},
    {ElementType::uint8, dtype_of<std::uint8_t>()},
    {ElementType::uint16, dtype_of<std::uint16_t>()},
    {ElementType::uint32, dtype_of<std::uint32_t>()},
    {ElementType::uint64, dtype_of<std::uint64_t>()},
};

inline ElementType element_type_of(DType dtype) {
  for (const auto& [theirs, ours] : dtypes) {
    if (ours == dtype) return theirs;
  }
  fail<ArgumentError>("ONNX Runtime has no tensors of {}", dtype.name());
}

/// `role` and `position` name the tensor in a refusal.
inline DType read_dtype(Api api, const TensorInfo* info, const char* role, std::size_t position) {
  const auto type = api.get<ElementType>(slot::element_type, info);
  for (const auto& [theirs, ours] : dtypes) {
    if (theirs == type) return ours;
  }
  fail<ArgumentError>("{} {} has ONNX's element type {}{}, which no operator takes", role, position,
                      static_cast<unsigned>(type), type == ElementType::string ? " (string)" : "");
}

/// Before a run, an extent that is not known is negative.
inline Shape read_shape(Api api, const TensorInfo* info) {
  Shape shape(api.get<std::size_t>(slot::rank, info));
  api.call(slot::extents, info, shape.data(), shape.size());
  return shape;
}

}  // namespace cukiln::ort
