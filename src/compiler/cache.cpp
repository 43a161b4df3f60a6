#include "compiler/cache.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <vector>

#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/sha256.hpp"
#include "support/system.hpp"

namespace cukiln::compiler {
namespace {

namespace fs = std::filesystem;

// An entry is <folder>/<shard>/<digest of the key>.cukiln, and holds a heading and then the value.
// Raise the version whenever the same key should give another value.
constexpr std::string_view version = "cukiln cache 5";
constexpr std::string_view extension = ".cukiln";
constexpr std::size_t digest_length = 64;

// Each shard has its share of the capacity, so a write looks at only a small part of the cache.
constexpr std::size_t shard_digits = 2;
constexpr std::uint64_t shard_count = 256;
constexpr std::uint64_t disk_block = 4096;

std::string heading(const fs::path& file, std::string_view value) {
  return format("{} {} {}\n", version, file.stem().string(), sha256(value));
}

/// An entry, or the draft of one that a killed process left behind.
bool is_ours(std::string_view name) {
  constexpr std::size_t shortest_draft_suffix = 7;
  if (name.find_first_not_of("0123456789abcdef") != digest_length) return false;
  const std::string_view ending = name.substr(digest_length);
  const std::size_t own = std::string_view(extension).size();
  return ending == extension ||
         (ending.starts_with(extension) && ending.size() >= own + shortest_draft_suffix);
}

struct Entry {
  fs::path file;
  FileStamp stamp;
};

std::vector<Entry> entries_in(const fs::path& shard, std::error_code& error) {
  std::vector<Entry> entries;
  for (fs::directory_iterator item(shard, error), end; item != end; item.increment(error)) {
    if (!is_ours(text_of(item->path().filename()))) continue;
    if (const auto stamp = stamp_of(item->path())) entries.push_back({item->path(), *stamp});
  }
  return entries;
}

/// Every shard's entries. A shard that exists but cannot be read sets `failure`.
std::vector<Entry> all_entries(const fs::path& folder, std::string& failure) {
  std::vector<Entry> entries;
  for (std::uint64_t number = 0; number < shard_count; ++number) {
    const fs::path shard = folder / format("{:0{}x}", number, shard_digits);
    std::error_code error;
    const fs::file_status status = fs::status(shard, error);
    if (fs::status_known(status) && !fs::is_directory(status)) continue;
    std::ranges::move(entries_in(shard, error), std::back_inserter(entries));
    if (error) failure = format("cannot read {}: {}", text_of(shard), error.message());
  }
  return entries;
}

/// A draft lives for moments, so one this old was left by a process that was killed.
bool is_abandoned_draft(const Entry& entry) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return text_of(entry.file.extension()) != extension &&
         now - std::chrono::nanoseconds(entry.stamp.modified) > std::chrono::hours(1);
}

/// No shell expands the `~` of a variable that a service or a container sets.
std::optional<fs::path> with_home_expanded(std::string_view folder) {
  const bool is_at_home = folder == "~" || folder.starts_with("~/") ||
                          (fs::path::preferred_separator == '\\' && folder.starts_with("~\\"));
  if (!is_at_home) return path_from(folder);
  const auto home = home_folder();
  if (!home) return std::nullopt;
  return path_from(text_of(*home).append(folder.substr(1)));
}

/// Deletes abandoned drafts, then the least recently used entries beside `newest` until the shard
/// fits.
void evict(const fs::path& newest, std::uint64_t capacity) {
  std::error_code error;
  std::vector<Entry> entries = entries_in(newest.parent_path(), error);
  std::erase_if(entries, [&](const Entry& entry) {
    return is_abandoned_draft(entry) && fs::remove(entry.file, error);
  });
  std::ranges::sort(entries, std::greater(), [&](const Entry& entry) {
    return std::pair(entry.file == newest, entry.stamp.modified);
  });
  std::uint64_t used = 0;
  for (const auto& [file, stamp] : entries) {
    used += (stamp.size + disk_block - 1) / disk_block * disk_block;
    if (used > capacity && file != newest) fs::remove(file, error);
  }
}

}  // namespace

Cache::Cache(fs::path folder, std::uint64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<Cache> Cache::of_this_user() {
  if (const auto chosen = environment("CUKILN_CACHE_DIR")) {
    const auto folder = with_home_expanded(*chosen);
    return folder ? std::optional(Cache(*folder)) : std::nullopt;
  }
  if (const auto shared = user_cache_folder()) return Cache(*shared / "cukiln");
  return std::nullopt;
}

fs::path Cache::file_for(std::string_view key) const {
  const std::string digest = sha256(format("{}\n{}", version, key));
  return folder_ / digest.substr(0, shard_digits) / format("{}{}", digest, extension);
}

std::optional<std::string> Cache::load(std::string_view key) const {
  const fs::path file = file_for(key);
  const auto entry = read_private_file(file);
  if (!entry) return std::nullopt;
  const std::size_t heading_length = entry->find('\n') + 1;
  std::string value = entry->substr(heading_length);
  if (entry->compare(0, heading_length, heading(file, value)) != 0) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);  // Marks it as used.
  return value;
}

void Cache::store(std::string_view key, std::string_view value) const {
  const fs::path file = file_for(key);
  write_private_file(file, heading(file, value).append(value));
  evict(file, capacity_ / shard_count);  // After a failure too, as the disk may be full.
}

Cache::Tally Cache::contents() const {
  Tally found;
  for (const Entry& entry : all_entries(folder_, found.failure)) {
    ++found.entries;
    found.bytes += entry.stamp.size;
  }
  return found;
}

bool Cache::is_writable() const {
  std::error_code error;
  fs::path nearest = fs::absolute(folder_, error);
  while (!fs::exists(fs::symlink_status(nearest, error)) && nearest.has_relative_path()) {
    nearest = nearest.parent_path();
  }
  const fs::path trial = nearest / file_for("").filename();
  const bool is_written = write_private_file(trial, version);
  fs::remove(trial, error);
  return is_written;
}

Cache::Tally Cache::clear() const {
  Tally removed;
  for (const auto& [file, stamp] : all_entries(folder_, removed.failure)) {
    if (std::error_code error; fs::remove(file, error)) {
      ++removed.entries;
      removed.bytes += stamp.size;
    } else if (error) {
      removed.failure = format("cannot remove {}: {}", text_of(file), error.message());
    }
  }
  return removed;
}

}  // namespace cukiln::compiler
