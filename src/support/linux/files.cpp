#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "support/system.hpp"

namespace cukiln {
namespace {

class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (is_open()) close(descriptor_);
  }

  bool is_open() const { return descriptor_ >= 0; }

  bool is_private() const {
    struct stat status{};
    return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  }

  std::optional<std::string> read_all(std::size_t most = most_file_bytes) const {
    std::string bytes;
    std::array<char, 16384> chunk;
    while (const ssize_t count = read(descriptor_, chunk.data(), chunk.size())) {
      if (count < 0 && errno != EINTR) return std::nullopt;
      if (count < 0) continue;
      if (bytes.size() + count > most) {
        errno = EFBIG;
        return std::nullopt;
      }
      bytes.append(chunk.data(), count);
    }
    return bytes;
  }

  bool write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) bytes.remove_prefix(count);
    }
    return true;
  }

 private:
  int descriptor_;
};

bool make_private_folders(const std::filesystem::path& folder) {
  const auto make = [&] { return mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST; };
  if (make()) return true;
  return errno == ENOENT && folder.has_relative_path() &&
         make_private_folders(folder.parent_path()) && make();
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileStamp{static_cast<std::uint64_t>(status.st_size),
                   status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

std::optional<std::string> read_file(const std::filesystem::path& file, std::error_code& why_not,
                                     std::size_t most) {
  if (const auto stamp = stamp_of(file); stamp && stamp->size > most) {
    why_not = std::make_error_code(std::errc::file_too_large);
    return std::nullopt;
  }
  const OpenFile opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  auto bytes = opened.is_open() ? opened.read_all(most) : std::nullopt;
  if (!bytes) why_not.assign(errno, std::generic_category());
  return bytes;
}

std::optional<std::string> read_private_file(const std::filesystem::path& file) {
  const OpenFile opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return opened.is_open() && opened.is_private() ? opened.read_all() : std::nullopt;
}

bool write_private_file(const std::filesystem::path& file, std::string_view bytes) {
  if (!make_private_folders(file.parent_path())) return false;
  std::string draft = file.string() + ".XXXXXX";
  const OpenFile opened(mkostemp(draft.data(), O_CLOEXEC));
  if (!opened.is_open()) return false;
  if (opened.write_all(bytes) && std::rename(draft.c_str(), file.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

std::optional<std::filesystem::path> home_folder() { return environment("HOME"); }

std::optional<std::filesystem::path> user_cache_folder() {
  // The XDG specification says to ignore a relative path.
  const auto chosen = environment("XDG_CACHE_HOME");
  if (chosen && chosen->starts_with('/')) return *chosen;
  if (const auto home = home_folder()) return *home / ".cache";
  return std::nullopt;
}

}  // namespace cukiln
