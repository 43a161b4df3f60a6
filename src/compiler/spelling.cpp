#include "compiler/spelling.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>

#include "compiler/limits.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using Kind = DType::Kind;

constexpr std::size_t none = std::string_view::npos;
constexpr DType address = dtype_of<std::uint64_t>();

struct Scalar {
  std::string_view spelling;
  DType dtype;
  std::string_view vector_stem = {};  ///< "uint" for `uint4`.
};

// Device code shares the host's sizes, and the sign of its `char`.
constexpr std::array scalars = {
    Scalar{"bool", dtype_of<bool>()},
    Scalar{"char", dtype_of<char>()},
    Scalar{"signed char", dtype_of<signed char>(), "char"},
    Scalar{"unsigned char", dtype_of<unsigned char>(), "uchar"},
    Scalar{"short", dtype_of<short>(), "short"},
    Scalar{"unsigned short", dtype_of<unsigned short>(), "ushort"},
    Scalar{"int", dtype_of<int>(), "int"},
    Scalar{"unsigned int", dtype_of<unsigned>(), "uint"},
    Scalar{"long", dtype_of<long>(), "long"},
    Scalar{"unsigned long", dtype_of<unsigned long>(), "ulong"},
    Scalar{"long long", dtype_of<long long>(), "longlong"},
    Scalar{"unsigned long long", dtype_of<unsigned long long>(), "ulonglong"},
    Scalar{"__int128", {Kind::integer, 16}},
    Scalar{"unsigned __int128", {Kind::unsigned_integer, 16}},
    Scalar{"wchar_t", dtype_of<wchar_t>()},
    Scalar{"char8_t", dtype_of<char8_t>()},
    Scalar{"char16_t", dtype_of<char16_t>()},
    Scalar{"char32_t", dtype_of<char32_t>()},
    Scalar{"float", dtype_of<float>(), "float"},
    Scalar{"double", dtype_of<double>(), "double"},
    Scalar{"__half", float16, "__half"},
    Scalar{"__nv_bfloat16", bfloat16, "__nv_bfloat16"},
};

/// The position of the first of `characters` that is outside all brackets, or `none`.
std::size_t find_unnested(std::string_view text, std::string_view characters) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view character = text.substr(i, 1);
    if (depth == 0 && contains(characters, character)) return i;
    depth += contains("<([{", character) - contains(">)]}", character);
  }
  return none;
}

/// The items of the list that starts at `open` and closes at the end of `text`.
std::vector<std::string> list_items(std::string_view text, std::size_t open) {
  std::vector<std::string> items;
  std::string_view list = text.substr(open + 1, text.size() - open - 2);
  while (!trim(list).empty()) {
    const std::size_t length = std::min(find_unnested(list, ","), list.size());
    if (const auto item = trim(list.substr(0, length)); !item.empty()) items.emplace_back(item);
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return items;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool is_there = text.ends_with(suffix);
  if (is_there) text = trim(text.substr(0, text.size() - suffix.size()));
  return is_there;
}

/// A type cut in two: "float const" and "(*) [3]".
struct Parts {
  explicit Parts(std::string_view spelling) {
    const std::size_t cut = std::min(find_unnested(spelling, "*&(["), spelling.size());
    base = trim(spelling.substr(0, cut));
    declarator = spelling.substr(cut);
    is_volatile = remove_suffix(base, " volatile");
    is_const = remove_suffix(base, " const");
    pointers = declarator.substr(0, declarator.find_first_of(")["));
  }

  std::ptrdiff_t indirections() const {
    return std::ranges::count_if(pointers, [](char c) { return c == '*' || c == '&'; });
  }

  bool points_to_function() const { return contains(declarator, ")("); }
  bool points_to_member() const { return base.ends_with("::") || contains(pointers, "::"); }

  /// With `const` in front, where most people put it.
  std::string readable() const {
    return format("{}{}{}{}{}", is_const ? "const " : "", is_volatile ? "volatile " : "", base,
                  declarator.starts_with('(') ? " " : "",
                  replace_all(replace_all(declarator, " restrict", ""), " [", "["));
  }

  std::string_view base;
  std::string_view declarator;
  std::string_view pointers;  ///< The start of the declarator, up to its outermost `*`.
  bool is_const;
  bool is_volatile;
};

Type numbers(DType scalar, std::uint32_t lanes, std::uint32_t alignment) {
  Type type;
  type.scalar = scalar;
  type.lanes = lanes;
  type.alignment = alignment;
  return type;
}

std::optional<Type> builtin_type(std::string_view name) {
  if (name == "dim3") name = "uint3";
  // Those of CCCL, Thrust, CuPy and PyCUDA.
  const std::string_view unqualified = name.substr(name.rfind(':') + 1);
  if (unqualified == "complex<float>") return numbers({Kind::complex, 8}, 1, 4);
  if (unqualified == "complex<double>") return numbers({Kind::complex, 16}, 1, 8);

  const std::uint32_t most_aligned = remove_suffix(name, "_32a") ? 32 : 16;
  remove_suffix(name, "_16a");
  for (const auto& [spelling, dtype, stem] : scalars) {
    if (name == spelling) return numbers(dtype, 1, dtype.size);
    if (stem.empty() || name.size() != stem.size() + 1 || !name.starts_with(stem)) continue;
    if (name.back() < '1' || name.back() > '4') continue;
    const std::uint32_t lanes = name.back() - '0';
    return numbers(dtype, lanes,
                   lanes == 3 ? dtype.size : std::min(dtype.size * lanes, most_aligned));
  }
  return std::nullopt;
}

Type base_type(std::string_view name, const std::optional<BaseFacts>& facts) {
  std::optional<Type> type = builtin_type(facts ? facts->spelling : name);
  if (!facts) return type.value_or(Type{});
  if (type && facts->size == 0) return *type;
  // A user's own struct may have a builtin's name.
  if (!type || type->scalar.size * type->lanes != facts->size) {
    type = numbers({Kind::record, facts->size}, 1, 1);
  }
  type->alignment = facts->alignment;
  return *type;
}

/// The types through which C++ lets any memory be read.
bool is_raw_memory(std::string_view name) {
  return name == "void" || name == "char" || name == "unsigned char" ||
         (contains(name, "std::") && name.ends_with("::byte"));
}

std::optional<std::string> run_demangler(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

/// The numbers of a symbol's references to its own earlier parts: the "1A" of "S1A_".
std::vector<std::string_view> references_in(std::string_view symbol) {
  std::vector<std::string_view> numbers;
  for (std::size_t at = symbol.find('S'); at != none;) {
    const std::size_t end = symbol.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at);
    if (end == none) break;
    at = symbol.rfind('S', end - std::min<std::size_t>(end - at, 2));
    if (symbol[end] == '_') numbers.push_back(symbol.substr(at + 1, end - at - 1));
    at = symbol.find('S', end);
  }
  return numbers;
}

/// Each reference can double the spelling, so a short symbol can fill any memory. The demangler
/// cannot be stopped, so it is tried with a few more references each time, and the rest set to 0.
bool grows_too_long(std::string_view symbol) {
  constexpr std::size_t step = 8;
  const std::vector<std::string_view> references = references_in(symbol);
  for (std::size_t kept = step; kept < references.size(); kept += step) {
    std::string trial(symbol);
    for (const std::string_view number : std::span(references).subspan(kept))
      trial.replace(number.data() - symbol.data(), number.size(), number.size(), '0');
    if (run_demangler(trial).value_or("").size() > most::spelling_bytes) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> demangle(std::string_view symbol) {
  if (!symbol.starts_with("_Z") || symbol.size() > most::symbol_bytes || grows_too_long(symbol))
    return std::nullopt;
  const auto text = run_demangler(std::string(symbol));
  if (!text || text->size() > most::spelling_bytes) return std::nullopt;
  return replace_all(replace_all(*text, "(anonymous namespace)::", ""), "_cukiln_python::", "");
}

std::optional<FunctionSpelling> spell_function(std::string_view symbol) {
  const auto text = demangle(symbol);
  if (!text || !text->ends_with(')')) return std::nullopt;
  const std::size_t open = find_unnested(*text, "(");
  if (open == none) return std::nullopt;
  std::string_view name = std::string_view(*text).substr(0, open);
  name.remove_prefix(find_unnested(name, " ") + 1);  // A template's symbol has its return type.
  return FunctionSpelling{std::string(name), list_items(*text, open)};
}

std::vector<std::string> template_arguments(std::string_view spelling) {
  const std::size_t open = spelling.find('<');
  return open == none ? std::vector<std::string>() : list_items(spelling, open);
}

Type parameter_type(std::string_view spelling, const std::optional<BaseFacts>& base) {
  const Parts parts(spelling);
  Type type;
  if (parts.points_to_member()) {
    type.spelling = spelling;
    return type;
  }
  if (parts.indirections() > 1) {
    type = numbers(address, 1, address.size);
    type.is_pointer = true;
    const std::string_view inner = parts.pointers.substr(0, parts.pointers.find_last_of("*&"));
    type.is_const = contains(inner.substr(inner.find_last_of("*&")), "const");
  } else if (parts.points_to_function()) {
    type = numbers(address, 1, address.size);
  } else {
    type = base_type(parts.base, base);
    type.is_pointer = parts.indirections() == 1;
    type.is_const = parts.is_const;
    type.takes_any_dtype =
        type.is_pointer && (is_raw_memory(parts.base) || (base && type.scalar.size == 0));
  }
  type.spelling = parts.readable();
  return type;
}

std::optional<Variable> variable_of_type(std::string_view spelling, const BaseFacts& base) {
  const Parts parts(spelling);
  const bool has_parentheses = parts.declarator.starts_with('(');
  if (has_parentheses && !parts.declarator.starts_with("(*")) return std::nullopt;
  const Type element =
      parts.indirections() > 0 ? numbers(address, 1, address.size) : base_type(parts.base, base);
  Variable variable{{}, element.scalar, {}};
  // Extents after a parenthesis belong to what the variable points to.
  const auto extents = split(parts.declarator.substr(0, parts.declarator.find(')')), '[');
  for (std::size_t i = 1; i < extents.size(); ++i) {
    variable.shape.push_back(std::strtoll(std::string(extents[i]).c_str(), nullptr, 10));
  }
  if (element.lanes > 1) variable.shape.push_back(element.lanes);
  return variable;
}

}  // namespace cukiln::compiler
