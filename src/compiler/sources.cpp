#include "compiler/sources.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/limits.hpp"
#include "compiler/source_text.hpp"
#include "compiler/stand_ins.hpp"
#include "compiler/tokens.hpp"
#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/files.hpp"
#include "support/format.hpp"
#include "support/legacy_names.hpp"
#include "support/paths.hpp"
#include "support/strings.hpp"
#include "toolkit/toolkit.hpp"

namespace cukiln::compiler {
namespace {

using Path = std::filesystem::path;

/// Where the quoted includes of a text are looked for.
struct Home {
  Path folder;       ///< Empty for text in memory.
  Path name_folder;  ///< "a" for a text that NVRTC knows as "a/b.h".
};

bool is_toolkit_folder(const Path& folder) {
  return stamp_of(folder / "cuda_runtime_api.h") ||
         (folder.filename() == "cccl" && stamp_of(folder / "../cuda_runtime_api.h"));
}

/// Build scripts pass a toolkit's folder, whose headers NVRTC is given anyway. It may hold the
/// user's as well, as a conda environment's does.
bool is_left_to_nvrtc(const Path& folder, const Path& header) {
  const auto has_header = [&](const Path& ours) { return stamp_of(ours / header).has_value(); };
  return is_toolkit_folder(folder) &&
         (built_in_header(text_of(header)) ||
          std::ranges::any_of(toolkit::current().include_dirs, has_header));
}

class Gatherer {
 public:
  explicit Gatherer(const HeaderSearch& search) : search_(search) {}

  Sources gather(std::string_view bytes, const std::string& name) {
    name_ = name;
    count_bytes(bytes.size());
    for (const auto& [header, text] : search_.in_memory) {
      count_bytes(text.size());
      if (header.find('\0') != std::string::npos)
        fail<ArgumentError>("The name of the header {:?} holds a NUL.", header);
    }
    const Home home{search_.source_folder, path_from(name).parent_path()};
    for (const std::string& header : search_.pre_includes) {
      sources_.pre_includes.push_back(resolve(header, true, {".", {}}).value_or(header));
    }
    sources_.main = {name, name, follow_includes(normalize_source(bytes, name), home)};
    if (sources_.has_computed_include) {
      for (const auto& header : search_.in_memory) from_memory(header.first);
      auto& folders = sources_.folders_for_nvrtc;
      if (!home.folder.empty()) folders.push_back(home.folder);
      folders.insert(folders.end(), search_.include_dirs.begin(), search_.include_dirs.end());
    }
    if (contains(sources_.main.text, "#line")) gather_originals();
    return std::move(sources_);
  }

 private:
  void count_bytes(std::size_t more) { most::source.require(bytes_ += more, name_); }

  void gather_originals() {
    const auto legible = [](std::string_view text, std::string_view unwanted) {
      std::string result = to_valid_utf8(text);
      std::ranges::replace_if(
          result, [&](char c) { return c == '\0' || unwanted.find(c) != std::string_view::npos; },
          '?');
      return result;
    };
    for (const auto& [name, bytes] : search_.in_memory) {
      if (seen_.contains(name)) continue;
      sources_.originals.push_back({name, legible(name, "\r\n"), legible(decode_text(bytes), "")});
    }
  }

  /// Gathers the headers that `text` names, and returns it with their names made unique: "util.h"
  /// may mean a different file in each folder.
  std::string follow_includes(const std::string& text, const Home& home) {
    if (!contains(text, "include")) return text;
    if (contains(text, "include_next") || contains(text, "%:include")) leave_to_nvrtc(home);
    const std::vector<Token> tokens = tokenize(text);
    Rewriter rewriter(text);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (!precedes_header_name(tokens, i - 1)) continue;
      const std::string_view spelling = tokens[i].text;
      if (tokens[i].kind != Token::Kind::header_name) {
        leave_to_nvrtc(home);
        continue;
      }
      const std::string header(spelling.substr(1, spelling.size() - 2));
      if (const auto name = resolve(header, spelling.starts_with('"'), home)) {
        rewriter.replace(tokens[i], contains(*name, "\"") ? "<" + *name + ">" : '"' + *name + '"');
      }
    }
    return rewriter.result();
  }

  /// For a directive that only the preprocessor can follow. The result cannot be cached.
  void leave_to_nvrtc(const Home& home) {
    sources_.has_computed_include = sources_.includes_others = true;
    if (!home.folder.empty()) sources_.folders_for_nvrtc.push_back(home.folder);
  }

  /// Gathers a header and returns its name for NVRTC, or none if it is not the user's.
  std::optional<std::string> resolve(const std::string& header, bool is_quoted, const Home& home) {
    const Path path = path_from(replace_all(header, "\\", "/"));
    std::optional<std::string> name;
    if (is_quoted && home.folder.empty()) {
      name = from_memory(text_of((home.name_folder / path).lexically_normal()));
    }
    if (!name && (path.is_absolute() || (is_quoted && !home.folder.empty()))) {
      name = from_disk(home.folder / path);
    }
    if (!name) name = from_memory(header);
    if (!name) name = from_memory(text_of(path.lexically_normal()));
    for (const Path& folder : search_.include_dirs) {
      if (!name && !is_left_to_nvrtc(folder, path)) name = from_disk(folder / path);
    }
    // NVRTC would look here by itself, and read a file that the cache's key does not cover.
    if (!name && is_quoted) name = from_disk(home.name_folder / path);
    sources_.includes_others |= !name;
    return name;
  }

  std::optional<std::string> from_memory(const std::string& name) {
    const auto header = search_.in_memory.find(name);
    if (header == search_.in_memory.end()) return std::nullopt;
    std::string alias = legacy_alias(name);
    if (seen_.insert(name).second) {
      add(alias, name, header->second, {{}, path_from(name).parent_path()});
    }
    return alias;
  }

  std::optional<std::string> from_disk(const Path& file) {
    if (!stamp_of(file)) return std::nullopt;
    const auto [known, is_new] =
        file_names_.try_emplace(identity_of(file), format("cukiln-headers/{}", file_names_.size()));
    if (is_new) {
      std::error_code why_not;
      const auto bytes = read_file(file, why_not, most::source.bytes - bytes_);
      if (why_not == std::errc::file_too_large)
        most::source.refuse(format("{}, with {},", name_, printable_name(text_of(file))));
      if (bytes) count_bytes(bytes->size());
      add(known->second, text_of(file.lexically_normal()),
          bytes ? *bytes : "#error cannot read this file: " + why_not.message(),
          {file.has_parent_path() ? file.parent_path() : ".", Path(known->second).parent_path()});
    }
    return known->second;
  }

  void add(const std::string& name, std::string_view shown, std::string_view bytes,
           const Home& home) {
    SourceFile header{name, printable_name(shown), {}};
    if (sources_.headers.size() + depth_ == most::headers)
      fail<CompileError>("{} includes over {} headers, which is the limit.", name_, most::headers);
    if (depth_ == most::include_depth) refuse_include_depth(header.display_name);
    try {
      header.text = normalize_source(bytes, header.display_name);
    } catch (const CompileError&) {
      // An #if may yet leave this header out.
      header.text = "#error this file holds a NUL character. Source must be text, such as UTF-8.";
    }
    ++depth_;
    header.text = follow_includes(header.text, home);
    --depth_;
    sources_.headers.push_back(std::move(header));
  }

  const HeaderSearch& search_;
  Sources sources_;
  std::string name_;
  std::size_t bytes_ = 0;
  std::size_t depth_ = 0;  ///< The headers that are being read.
  std::set<std::string> seen_;
  std::map<Path, std::string> file_names_;
};

}  // namespace

Sources gather_sources(std::string_view bytes, const std::string& name,
                       const HeaderSearch& search) {
  return Gatherer(search).gather(bytes, name);
}

void refuse_include_depth(std::string_view header) {
  fail<CompileError>("{} is included over {} deep, which is the limit.", header,
                     most::include_depth);
}

}  // namespace cukiln::compiler
