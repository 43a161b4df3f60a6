#include "ops/dtypes.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::operators {
namespace {

struct Known {
  DType dtype;
  std::string_view name;
  std::string_view cuda_type;
};

constexpr Known known[] = {
    {dtype_of<float>(), "float32", "float"},
    {float16, "float16", "__half"},
    {bfloat16, "bfloat16", "__nv_bfloat16"},
    {dtype_of<double>(), "float64", "double"},
    {dtype_of<bool>(), "bool", "bool"},
    {dtype_of<std::int8_t>(), "int8", "signed char"},
    {dtype_of<std::int16_t>(), "int16", "short"},
    {dtype_of<std::int32_t>(), "int32", "int"},
    {dtype_of<std::int64_t>(), "int64", "long long"},
    {dtype_of<std::uint8_t>(), "uint8", "unsigned char"},
    {dtype_of<std::uint16_t>(), "uint16", "unsigned short"},
    {dtype_of<std::uint32_t>(), "uint32", "unsigned"},
    {dtype_of<std::uint64_t>(), "uint64", "unsigned long long"},
};

}  // namespace

std::optional<DType> find_dtype(std::string_view name) {
  const Known* found = std::ranges::find(known, name, &Known::name);
  return found != std::end(known) ? std::optional(found->dtype) : std::nullopt;
}

DType require_dtype(std::string_view name) {
  if (const auto dtype = find_dtype(name)) return *dtype;
  std::vector<DType> all;
  for (const Known& one : known) all.push_back(one.dtype);
  fail<ArgumentError>("{:.40?} is not a dtype that operators take. Use {}", name, list_dtypes(all));
}

std::string_view cuda_type(DType dtype) {
  return std::ranges::find(known, dtype, &Known::dtype)->cuda_type;
}

std::string list_dtypes(std::span<const DType> dtypes) {
  std::string text;
  for (const DType& dtype : dtypes) {
    if (!text.empty()) text += &dtype == &dtypes.back() ? " or " : ", ";
    text += dtype.name();
  }
  return text;
}

}  // namespace cukiln::operators
