#pragma once

#include <string>

#include "support/format.hpp"

namespace cukiln {

/// A scope as a range in the NVTX domain "cukiln". With no profiler attached it formats nothing.
class ProfilerRange {
 public:
  template <class... Args>
  [[nodiscard]] explicit ProfilerRange(fmt::format_string<Args...> pattern, Args&&... arguments) {
    static void* const domain = open_domain();
    if (domain != nullptr) [[unlikely]] {
      push(domain, format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
      domain_ = domain;
    }
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() {
    if (domain_ != nullptr) [[unlikely]] {
      pop(domain_);
    }
  }

 private:
  /// Null unless a profiler listens.
  static void* open_domain();
  static void push(void* domain, const std::string& message);
  static void pop(void* domain);

  void* domain_ = nullptr;
};

}  // namespace cukiln
