#include "compiler/line_table.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>
#include <vector>

#include "compiler/cache.hpp"
#include "compiler/source_text.hpp"
#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "ptx/literals.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/paths.hpp"
#include "support/sha256.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace cukiln::compiler {
namespace {

namespace fs = std::filesystem;

// A copy is <cache>/sources/<the start of its text's digest>/<its own name>.
constexpr const char* copies_folder = "sources";
constexpr std::size_t digest_length = 16;
constexpr std::size_t most_copies = 1000;
constexpr std::size_t last_copied_line = 1'000'000;

/// `#line number` or `#line number "name"`.
struct LineMark {
  std::size_t number = 0;
  Token place;  ///< The name's literal, or else the number.
  std::optional<std::string> name = {};
};

std::vector<LineMark> line_marks(std::string_view text) {
  std::vector<LineMark> marks;
  if (!contains(text, "line")) return marks;
  const std::vector<Token> tokens = tokenize(text);
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != "line" || !is_directive_name(tokens, i)) continue;
    if (tokens[i + 1].kind != Token::Kind::number) continue;
    LineMark mark{.place = tokens[i + 1]};
    std::from_chars(mark.place.text.begin(), mark.place.text.end(), mark.number);
    const Token& next = tokens[std::min(i + 2, tokens.size() - 1)];
    if (!next.starts_line && next.text.size() > 2 && next.text.starts_with('"') &&
        next.text.ends_with('"')) {
      mark.place = next;
      mark.name = ptx::string_value(next.text);
    }
    marks.push_back(std::move(mark));
  }
  return marks;
}

/// What the compiler is told stands on each line of a file.
struct Listing {
  std::map<std::size_t, std::string_view> lines;
  bool is_quoted = false;  ///< It is the file's own text, not code that was generated from it.

  std::string text() const {
    std::string all;
    std::size_t next = 1;
    for (const auto& [number, line] : lines) {
      all.append(number - next, '\n').append(line).push_back('\n');
      next = number + 1;
    }
    return all;
  }
};

using Listings = std::map<std::string, Listing>;

void list_lines(const SourceFile& file, const std::vector<LineMark>& marks, Listings& listings) {
  Listing* listing = &listings[file.display_name];
  listing->is_quoted = true;
  auto mark = marks.begin();
  std::size_t number = 1;
  for (const std::string_view line : split(file.text, '\n')) {
    if (mark != marks.end() && mark->place.text.begin() < line.end()) {
      if (const auto& name = mark->name) listing = &listings[*name];
      number = mark++->number;
      continue;
    }
    if (number != 0 && number <= last_copied_line && !line.empty()) listing->lines[number] = line;
    ++number;
  }
}

Listings listings_of(const Sources& sources) {
  Listings listings;
  list_lines(sources.main, line_marks(sources.main.text), listings);
  for (const SourceFile& header : sources.headers)
    list_lines(header, line_marks(header.text), listings);
  for (const SourceFile& original : sources.originals) {
    if (listings.erase(original.display_name) != 0) list_lines(original, {}, listings);
  }
  return listings;
}

/// The assembler leaves any other byte of a path as an octal escape, which no tool can open.
bool is_ascii(unsigned char c) { return c < 0x80; }

/// A string's name may well be that of some other file, and a file may have been edited since.
bool is_on_disk(const fs::path& file, const Listing& listing, bool was_absolute) {
  if (!stamp_of(file) || !std::ranges::all_of(text_of(file), is_ascii)) return false;
  if (!listing.is_quoted && was_absolute) return true;
  std::string text;
  try {
    std::error_code unreadable;
    text = normalize_source(read_file(file, unreadable).value_or(""), "");
  } catch (const CompileError&) {
    return false;
  }
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::ranges::all_of(listing.lines, [&](const auto& entry) {
    const auto& [number, line] = entry;
    // The headers' names have been rewritten.
    return number <= lines.size() && (line == lines[number - 1] || contains(line, "include"));
  });
}

/// The last part of a name, as every system can store it.
std::string file_name_for(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string last = printable_name(name);
  last = last.substr(last.rfind('/') + 1, longest);
  std::ranges::replace_if(
      last, [](char c) { return !is_ascii(c) || contains("<>:|?*", {&c, 1}); }, '_');
  return last.find_first_not_of(". ") != std::string::npos ? last : "source";
}

/// Keeps the copies that were used last.
void remove_copies(const fs::path& folder, std::size_t kept) {
  std::vector<std::pair<fs::file_time_type, fs::path>> copies;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; item != end; item.increment(error)) {
    const std::string name = text_of(item->path().filename());
    if (name.size() == digest_length && name.find_first_not_of("0123456789abcdef") == name.npos)
      copies.emplace_back(item->last_write_time(error), item->path());
  }
  std::ranges::sort(copies, std::greater());
  for (std::size_t i = kept; i < copies.size(); ++i) fs::remove_all(copies[i].second, error);
}

/// None if there is nowhere to write it. The tools then still give the name and the line.
std::optional<fs::path> write_copy(std::string_view name, const std::string& text) {
  const auto cache = Cache::of_this_user();
  if (!cache) return std::nullopt;
  const fs::path folder = cache->folder() / copies_folder / sha256(text).substr(0, digest_length);
  fs::path copy = folder / path_from(file_name_for(name));
  if (read_private_file(copy) == text) {
    std::error_code read_only;
    fs::last_write_time(folder, fs::file_time_type::clock::now(), read_only);
  } else {
    if (!write_private_file(copy, text)) return std::nullopt;
    remove_copies(folder.parent_path(), most_copies);
  }
  return copy;
}

/// NVRTC would complete a relative name with this working folder, for all later hits too.
fs::path made_absolute(const fs::path& file) {
  std::error_code no_working_folder;
  return fs::absolute(file, no_working_folder);
}

bool asks_for_lines(std::string_view option) {
  return is_one_of(option, "-G --device-debug -lineinfo --generate-line-info");
}

}  // namespace

bool runs_under_kernel_tool() {
  // Each tool sets these for its own injected library. NVIDIA does not document them, but a wrong
  // answer only adds or leaves out a line table, and the cache's key says which.
  return environment("NV_SANITIZER_INJECTION_PORT_BASE") ||
         environment("NV_NSIGHT_INJECTION_PORT_BASE") ||
         environment("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
}

Target as_tools_need(Target target) {
  target.line_info |= !target.ptx_only && runs_under_kernel_tool();
  return target;
}

LineTableFiles::LineTableFiles(const Sources& sources, const Options& options,
                               const Target& target) {
  if (target.ptx_only) return;
  if (!target.line_info && std::ranges::none_of(options.for_nvrtc, asks_for_lines)) return;
  for (const auto& [name, listing] : listings_of(sources)) {
    const fs::path given = made_absolute(path_from(name));
    const bool is_there = is_on_disk(given, listing, path_from(name).is_absolute());
    const auto file = is_there ? given : write_copy(name, listing.text());
    if (file) paths_[name] = printable_name(text_of(made_absolute(*file)));
  }
}

std::string LineTableFiles::key() const {
  std::string key;
  for (const auto& entry : paths_) key += entry.second + "\n";
  return key;
}

Sources LineTableFiles::with_paths(Sources sources) const {
  const auto path_of = [&](const std::string& name) {
    return paths_.contains(name) ? paths_.at(name) : name;
  };
  const auto rename_marks = [&](SourceFile& file) {
    Rewriter rewriter(file.text);
    for (const auto& [number, place, name] : line_marks(file.text)) {
      if (name && paths_.contains(*name)) rewriter.replace(place, format("\"{}\"", path_of(*name)));
    }
    file.text = rewriter.result();
  };
  rename_marks(sources.main);
  sources.main.text.insert(0, format("#line 1 \"{}\"\n", path_of(sources.main.display_name)));
  for (SourceFile& header : sources.headers) {
    rename_marks(header);
    header.display_name = path_of(header.display_name);
  }
  return sources;
}

std::string LineTableFiles::with_names(std::string message) const {
  for (const auto& [name, path] : paths_) {
    if (!path.empty()) message = replace_all(message, path, name);
  }
  return message;
}

void remove_source_copies(const fs::path& cache_folder) {
  remove_copies(cache_folder / copies_folder, 0);
}

}  // namespace cukiln::compiler
