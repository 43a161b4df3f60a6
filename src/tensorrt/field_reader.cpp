#include "tensorrt/field_reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::tensorrt {
namespace {

template <class T>
T load(const void* data, std::size_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
double plain(const void* data, std::size_t index) {
  return static_cast<double>(load<T>(data, index));
}

unsigned nibble(const void* data, std::size_t index) {
  return (load<std::uint8_t>(data, index / 2) >> (index % 2 * 4)) & 15;
}

/// A sign, an exponent and a fraction, with no pattern set aside for infinity or NaN.
double finite(unsigned bits, int exponent_bits, int fraction_bits) {
  const unsigned one = 1U << fraction_bits;
  const int exponent = static_cast<int>((bits >> fraction_bits) & ((1U << exponent_bits) - 1));
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double size = std::ldexp((bits & (one - 1)) + (exponent == 0 ? 0 : one),
                                 std::max(exponent, 1) - bias - fraction_bits);
  return (bits >> (exponent_bits + fraction_bits)) != 0 ? -size : size;
}

template <int FractionBits>
double real_of_16_bits(const void* data, std::size_t index) {
  constexpr unsigned infinity = 0x7fff >> FractionBits << FractionBits;
  const unsigned bits = load<std::uint16_t>(data, index);
  const double value = finite(bits, 15 - FractionBits, FractionBits);
  if ((bits & 0x7fff) > infinity) return NAN;
  return (bits & 0x7fff) == infinity ? value * INFINITY : value;
}

double real_of_8_bits(const void* data, std::size_t index) {
  const unsigned bits = load<std::uint8_t>(data, index);
  return (bits & 0x7f) == 0x7f ? NAN : finite(bits, 4, 3);
}

double real_of_4_bits(const void* data, std::size_t index) {
  return finite(nibble(data, index), 2, 1);
}

double integer_of_4_bits(const void* data, std::size_t index) {
  return static_cast<int>(nibble(data, index) ^ 8) - 8;
}

struct Encoding {
  const char* name;
  std::size_t bits;
  double (*element)(const void* data, std::size_t index);  ///< Null unless it holds numbers.
};

Encoding encoding_of(FieldType type) {
  static constexpr std::array<Encoding, 14> in_order{{
      {"FLOAT16", 16, real_of_16_bits<10>},
      {"FLOAT32", 32, plain<float>},
      {"FLOAT64", 64, plain<double>},
      {"INT8", 8, plain<std::int8_t>},
      {"INT16", 16, plain<std::int16_t>},
      {"INT32", 32, plain<std::int32_t>},
      {"CHAR", 8, nullptr},
      {"DIMS", 0, nullptr},
      {"UNKNOWN", 8, nullptr},
      {"BF16", 16, real_of_16_bits<7>},
      {"INT64", 64, plain<std::int64_t>},
      {"FP8", 8, real_of_8_bits},
      {"INT4", 4, integer_of_4_bits},
      {"FP4", 4, real_of_4_bits},
  }};
  const auto index = static_cast<std::size_t>(type);
  return index < in_order.size() ? in_order[index] : Encoding{"an unknown type", 0, nullptr};
}

/// A field does not record its buffer's dtype, but small integers read as floats are subnormal.
bool look_like_integers(const std::vector<double>& values, FieldType type) {
  if (type != FieldType::float32 && type != FieldType::float64) return false;
  const double least = type == FieldType::float32 ? std::numeric_limits<float>::min()
                                                  : std::numeric_limits<double>::min();
  return std::ranges::all_of(values, [&](double value) { return value >= 0 && value < least; }) &&
         std::ranges::any_of(values, [](double value) { return value != 0; });
}

}  // namespace

std::size_t byte_count(FieldType type, std::int32_t length) {
  return (static_cast<std::size_t>(std::max(length, 0)) * encoding_of(type).bits + 7) / 8;
}

FieldReader::FieldReader(std::span<const Field> given) : given_(given) {
  for (const Field& field : given) {
    if (field.name == nullptr) throw ArgumentError("a field has no name");
    if (field.length < 0) {
      fail<ArgumentError>("the field '{}' has the length {}", field.name, field.length);
    }
    if (field.data == nullptr && byte_count(field.type, field.length) != 0) {
      fail<ArgumentError>("the field '{}' has the length {}, but no data", field.name,
                          field.length);
    }
  }
}

void FieldReader::allow_only(std::span<const Field> declared, std::string_view also) const {
  std::vector<std::string_view> names;
  for (const Field& field : declared) names.emplace_back(field.name);
  for (const Field& field : given_) {
    if (field.name != also && std::ranges::count(names, field.name) == 0) {
      fail<ArgumentError>("there is no field '{}'. It takes: {}", field.name, join(names, ", "));
    }
  }
}

const Field* FieldReader::find(std::string_view name) const {
  const Field* found = nullptr;
  for (const Field& field : given_) {
    if (field.name != name || field.length == 0) continue;
    if (found != nullptr) fail<ArgumentError>("the field '{}' is given twice", name);
    found = &field;
  }
  return found;
}

std::vector<double> FieldReader::numbers(std::string_view name) const {
  const Field* field = find(name);
  if (field == nullptr) return {};
  const Encoding encoding = encoding_of(field->type);
  if (encoding.element == nullptr) {
    fail<ArgumentError>("the field '{}' needs a numeric type such as FLOAT32 or INT32, but has {}",
                        name, encoding.name);
  }
  std::vector<double> values(field->length);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = encoding.element(field->data, i);
  if (look_like_integers(values, field->type)) {
    fail<ArgumentError>(
        "the field '{}' is declared as {}, but seems to hold integers. The data's dtype must be "
        "the declared one.",
        name, encoding.name);
  }
  return values;
}

std::optional<double> FieldReader::number(std::string_view name) const {
  const std::vector<double> values = numbers(name);
  if (values.size() > 1) {
    fail<ArgumentError>("the field '{}' is one number, but has {}", name, values.size());
  }
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::string FieldReader::text(std::string_view name) const {
  const Field* field = find(name);
  if (field == nullptr) return {};
  using enum FieldType;
  if (field->type != character && field->type != unknown && field->type != int8) {
    fail<ArgumentError>("the field '{}' is text and needs the type CHAR, but has {}", name,
                        encoding_of(field->type).name);
  }
  std::string_view text(static_cast<const char*>(field->data), field->length);
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  if (text.find('\0') != std::string_view::npos) {
    fail<ArgumentError>("the field '{}' is one string, but has a NUL inside it", name);
  }
  return std::string(text);
}

}  // namespace cukiln::tensorrt
