#include "support/files.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/system.hpp"
#include "support/windows/privacy.hpp"
#include "support/windows/win32.hpp"

namespace cukiln {
namespace {

using Path = std::filesystem::path;
using win32::Handle;

std::uint64_t from_halves(DWORD high, DWORD low) { return (std::uint64_t{high} << 32) | low; }

std::int64_t nanoseconds_since_1970(FILETIME time) {
  constexpr std::uint64_t ticks_before_1970 = 116'444'736'000'000'000;
  constexpr std::uint64_t nanoseconds_per_tick = 100;
  const std::uint64_t ticks = from_halves(time.dwHighDateTime, time.dwLowDateTime);
  return static_cast<std::int64_t>((ticks - ticks_before_1970) * nanoseconds_per_tick);
}

bool is_folder(const Path& path) {
  const DWORD attributes = GetFileAttributesW(win32::api_path(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

/// A portable code where there is one. The system's own message is in a legacy code page.
std::error_code why_unreadable(const Path& file, DWORD error) {
  if (is_folder(file)) return make_error_code(std::errc::is_a_directory);
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return make_error_code(std::errc::no_such_file_or_directory);
    case ERROR_ACCESS_DENIED: return make_error_code(std::errc::permission_denied);
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION: return make_error_code(std::errc::device_or_resource_busy);
    default: return make_error_code(std::errc::io_error);
  }
}

std::optional<std::string> read_all(const Handle& file, std::size_t most = most_file_bytes) {
  std::string bytes;
  std::array<char, 16384> chunk;
  DWORD count = 0;
  while (ReadFile(file.get(), chunk.data(), chunk.size(), &count, nullptr)) {
    if (count == 0) return bytes;
    if (bytes.size() + count > most) {
      SetLastError(ERROR_FILE_TOO_LARGE);
      return std::nullopt;
    }
    bytes.append(chunk.data(), count);
  }
  if (GetLastError() == ERROR_BROKEN_PIPE) return bytes;  // A pipe's way to end.
  return std::nullopt;
}

bool write_all(const Handle& file, std::string_view bytes) {
  constexpr std::size_t most_at_once = 1 << 30;
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto size = static_cast<DWORD>(std::min(bytes.size(), most_at_once));
    if (!WriteFile(file.get(), bytes.data(), size, &count, nullptr)) return false;
  }
  return true;
}

bool make_private_folders(const Path& folder) {
  const std::wstring name = win32::api_path(folder);
  const auto make = [&] {
    return CreateDirectoryW(name.c_str(), win32::for_this_user_alone()) || is_folder(folder);
  };
  return make() ||
         (folder.has_relative_path() && make_private_folders(folder.parent_path()) && make());
}

std::wstring draft_name(const Path& file) {
  static std::atomic<unsigned> drafts = 0;
  const std::string suffix =
      format(".{:x}-{:x}-{:x}", GetCurrentProcessId(), GetTickCount64(), drafts++);
  return win32::api_path(file.native() + win32::widen(suffix));
}

bool write_draft(const std::wstring& name, std::string_view bytes) {
  const Handle file(CreateFileW(name.c_str(), GENERIC_WRITE, 0, win32::for_this_user_alone(),
                                CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr));
  return file.is_open() && write_all(file, bytes);
}

/// A file cannot be replaced while a reader or a virus scanner has it open, which is never long.
bool rename_over(const std::wstring& from, const std::wstring& to) {
  for (DWORD milliseconds = 1; milliseconds <= 128; milliseconds *= 2) {
    if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING)) return true;
    const DWORD error = GetLastError();
    if (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION) break;
    Sleep(milliseconds);
  }
  return false;
}

}  // namespace

std::optional<FileStamp> stamp_of(const Path& file) {
  const Handle opened = win32::open_existing(file, 0);  // Which follows links, and refuses folders.
  BY_HANDLE_FILE_INFORMATION about{};
  if (!opened.is_open() || GetFileType(opened.get()) != FILE_TYPE_DISK ||
      !GetFileInformationByHandle(opened.get(), &about)) {
    return std::nullopt;
  }
  return FileStamp{from_halves(about.nFileSizeHigh, about.nFileSizeLow),
                   nanoseconds_since_1970(about.ftLastWriteTime)};
}

std::optional<std::string> read_file(const Path& file, std::error_code& why_not, std::size_t most) {
  const Handle opened = win32::open_existing(file, GENERIC_READ);
  auto bytes = opened.is_open() ? read_all(opened, most) : std::nullopt;
  if (bytes) return bytes;
  const DWORD error = GetLastError();
  why_not = error == ERROR_FILE_TOO_LARGE ? std::make_error_code(std::errc::file_too_large)
                                          : why_unreadable(file, error);
  return bytes;
}

std::optional<std::string> read_private_file(const Path& file) {
  const Handle opened = win32::open_existing(file, GENERIC_READ);
  const bool is_fit =
      opened.is_open() && GetFileType(opened.get()) == FILE_TYPE_DISK && win32::is_private(opened);
  return is_fit ? read_all(opened) : std::nullopt;
}

bool write_private_file(const Path& file, std::string_view bytes) {
  if (win32::for_this_user_alone() == nullptr) return false;
  if (!make_private_folders(file.parent_path())) return false;
  const std::wstring draft = draft_name(file);
  if (write_draft(draft, bytes) && rename_over(draft, win32::api_path(file))) return true;
  DeleteFileW(draft.c_str());
  return false;
}

std::optional<Path> home_folder() {
  const auto home = environment("USERPROFILE");
  return home ? std::optional(path_from(*home)) : std::nullopt;
}

std::optional<Path> user_cache_folder() {
  if (const auto local = environment("LOCALAPPDATA")) return path_from(*local);
  if (const auto home = home_folder()) return *home / "AppData" / "Local";
  return std::nullopt;
}

}  // namespace cukiln
