#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "compiler/compiler.hpp"
#include "compiler/object.hpp"
#include "compiler/sources.hpp"

// The compiler's results as bytes, for the cache. Raise the cache's version with any change here.
namespace cukiln::compiler {

template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

// Structured bindings stop compiling when a struct gains a member, so none can be forgotten.
auto members(Is<DType> auto& dtype) {
  auto& [kind, size] = dtype;
  return std::tie(kind, size);
}
auto members(Is<Type> auto& type) {
  auto& [spelling, is_pointer, is_const, takes_any_dtype, scalar, lanes, alignment] = type;
  return std::tie(spelling, is_pointer, is_const, takes_any_dtype, scalar, lanes, alignment);
}
auto members(Is<Parameter> auto& parameter) {
  auto& [name, type] = parameter;
  return std::tie(name, type);
}
auto members(Is<Signature> auto& signature) {
  auto& [name, symbol, parameters] = signature;
  return std::tie(name, symbol, parameters);
}
auto members(Is<CompiledKernel> auto& kernel) {
  auto& [signature, variables_read, variables_written] = kernel;
  return std::tie(signature, variables_read, variables_written);
}
auto members(Is<Image> auto& image) {
  auto& [code, log, kernels, templates, ambiguous, is_relocatable, made_from] = image;
  return std::tie(code, log, kernels, templates, ambiguous, is_relocatable, made_from);
}
auto members(Is<Object> auto& object) {
  auto& [name, format, bytes, made_from] = object;
  return std::tie(name, format, bytes, made_from);
}
auto members(Is<SourceFile> auto& file) {
  auto& [name, display_name, text] = file;
  return std::tie(name, display_name, text);
}
auto members(Is<Variable> auto& variable) {
  auto& [symbol, dtype, shape] = variable;
  return std::tie(symbol, dtype, shape);
}
auto members(Is<Target> auto& target) {
  auto& [capability, ptx_only, line_info, debug, is_cpu] = target;
  return std::tie(capability, ptx_only, line_info, debug, is_cpu);
}

/// Appends values to `bytes`. Different values of the same types never give the same bytes.
struct Writer {
  template <class... Values>
  void write(const Values&... values) {
    (put(values), ...);
  }

  std::string bytes;

 private:
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      std::apply([this](const auto&... member) { this->write(member...); }, members(value));
    }
  }
};

// Whether a number is one of its enumeration's values.
constexpr bool is_known(Format format) { return format <= Format::archive; }
constexpr bool is_known(DType::Kind kind) { return kind <= DType::Kind::record; }

/// Reads back what a Writer wrote. Any bytes are safe, and take memory only in proportion.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  /// None unless the bytes are exactly one such value.
  template <class T>
  std::optional<T> read() && {
    T value{};
    get(value);
    if (is_damaged_ || !rest_.empty()) return std::nullopt;
    return std::optional<T>(std::in_place, std::move(value));
  }

 private:
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  std::string_view take(std::size_t size) {
    is_damaged_ |= size > rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void get(std::string& text) { text = take(next<std::size_t>()); }
  void get(bool& truth) {
    const auto byte = next<std::uint8_t>();
    is_damaged_ |= byte > 1;
    truth = byte != 0;
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (auto count = next<std::size_t>(); count != 0 && !is_damaged_; --count)
      get(items.emplace_back());
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (next<bool>()) item = next<T>();
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
      if constexpr (std::is_enum_v<T>) is_damaged_ |= !is_known(value);
    } else {
      std::apply([this](auto&... member) { (this->get(member), ...); }, members(value));
    }
  }

  std::string_view rest_;
  bool is_damaged_ = false;
};

}  // namespace cukiln::compiler
