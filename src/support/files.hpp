#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace cukiln {

/// Tells one version of a file from another without reading it.
struct FileStamp {
  std::uint64_t size = 0;
  std::int64_t modified = 0;  ///< Nanoseconds since 1970.
};

/// None unless `file` is a regular file, or a link to one.
std::optional<FileStamp> stamp_of(const std::filesystem::path& file);

/// What is read of a file unless the caller has a limit of its own. A device or a pipe may not end.
inline constexpr std::size_t most_file_bytes = std::size_t{1} << 30;

/// The bytes of a file. A failure sets `why_not`, to `file_too_large` if there are over `most`.
std::optional<std::string> read_file(const std::filesystem::path& file, std::error_code& why_not,
                                     std::size_t most = most_file_bytes);

/// The bytes of a regular file, provided that nobody but this user can have written them.
std::optional<std::string> read_private_file(const std::filesystem::path& file);

/// Writes a file, and any missing folders, for this user alone. Readers see all of it or none: it
/// is written beside `file`, under a name that starts with its own, and then renamed.
bool write_private_file(const std::filesystem::path& file, std::string_view bytes);

std::optional<std::filesystem::path> home_folder();

/// Where this user's programs keep their caches.
std::optional<std::filesystem::path> user_cache_folder();

}  // namespace cukiln
