#include "ptx/notes.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::ptx {
namespace {

// A note is a line of words, the last of which may hold spaces.
constexpr std::string_view heading = "\n// Notes for cukiln's fault reports\n";
constexpr std::string_view comment = "// ";

/// What starts the note of a file, for each `Notes::Author`.
constexpr std::array<std::string_view, 3> file_words{"source", "cukiln", "library"};

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

std::uint32_t take_number(std::string_view& text) {
  const std::string_view word = take_word(text);
  std::uint32_t number = 0;
  std::from_chars(word.begin(), word.end(), number);
  return number;
}

}  // namespace

std::string write_notes(const Notes& notes) {
  std::string text(heading);
  const auto add = [&](std::string note) {
    // A file's name may hold a line break, after which it would be code.
    std::ranges::replace(note, '\n', '?');
    text.append(comment).append(note) += '\n';
  };
  for (const auto& [number, file] : notes.files) {
    add(format("{} {} {}", file_words[static_cast<std::size_t>(file.author)], number, file.name));
    for (const std::string& line : file.lines) add("| " + line);
  }
  for (const auto& [symbol, pointers] : notes.kernels) {
    add("kernel " + symbol);
    for (const auto& [position, to] : pointers) {
      add(format("pointer {} {} {} {}", position, to.name, to.element_bytes, to.element));
    }
  }
  return text;
}

Notes read_notes(std::string_view text) {
  Notes notes;
  Notes::File* file = nullptr;
  Notes::Pointers* pointers = nullptr;
  for (std::string_view note :
       split(text.substr(std::min(text.rfind(heading), text.size())), '\n')) {
    if (!note.starts_with(comment)) continue;
    note.remove_prefix(comment.size());
    const std::string_view kind = take_word(note);
    if (const auto* word = std::ranges::find(file_words, kind); word != file_words.end()) {
      file = &notes.files[take_number(note)];
      *file = {std::string(note), static_cast<Notes::Author>(word - file_words.begin())};
    } else if (kind == "|" && file != nullptr) {
      file->lines.emplace_back(note);
    } else if (kind == "kernel") {
      pointers = &notes.kernels[std::string(note)];
    } else if (kind == "pointer" && pointers != nullptr) {
      Notes::Pointer& pointer = (*pointers)[take_number(note)];
      pointer.name = take_word(note);
      pointer.element_bytes = take_number(note);
      pointer.element = note;
    }
  }
  return notes;
}

}  // namespace cukiln::ptx
