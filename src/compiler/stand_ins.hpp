#pragma once

#include <optional>
#include <set>
#include <span>
#include <string_view>

// NVRTC has no host headers. The files under headers/, which the build embeds, stand in for them.
namespace cukiln::compiler {

struct BuiltInHeader {
  std::string_view name;
  std::string_view text;
};

std::span<const BuiltInHeader> built_in_headers();
std::optional<std::string_view> built_in_header(std::string_view name);

/// Changes when any of them does.
std::string_view built_in_headers_digest();

/// The stand-in that declares `name`, if nvcc gives that name to a source with no `#include`.
std::optional<std::string_view> implicit_header_for(std::string_view name);

/// The stand-ins for the commonest of those names that `source` uses and does not `#define`. Giving
/// them at once saves a pass, but is right only where the source was written for nvcc.
std::set<std::string_view> foreseen_headers(std::string_view source);

}  // namespace cukiln::compiler
