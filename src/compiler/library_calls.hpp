#pragma once

#include <string>
#include <vector>

#include "cukiln/error.hpp"

// The calling conventions that NVRTC, libNVVM and nvJitLink share.
namespace cukiln::compiler {

inline std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

/// Asks for a size and then for that many bytes. Empty if the library has none to give.
template <class Handle, class Result, class Byte>
std::string fetch_bytes(Handle* handle, Result (*get_size)(Handle*, std::size_t*),
                        Result (*get)(Handle*, Byte*)) {
  std::size_t size = 0;
  if (get_size(handle, &size) != Result::success || size == 0) return "";
  std::string bytes(size, '\0');
  if (get(handle, bytes.data()) != Result::success) {
    throw CompileError("NVIDIA's compiler announced a result that it then did not give.");
  }
  return bytes;
}

std::string fetch_text(auto* handle, auto get_size, auto get) {
  std::string text = fetch_bytes(handle, get_size, get);
  std::erase(text, '\0');
  return text;
}

}  // namespace cukiln::compiler
