#pragma once

#include <string>
#include <string_view>

namespace cukiln {

/// A text file's contents with no byte-order mark, "\n" for every line end, and UTF-16 turned into
/// UTF-8. Bytes of a legacy code page stay as they are, since nothing says which one it is.
std::string decode_text(std::string_view bytes);

/// The length of the longest start of `text` that is valid UTF-8.
std::size_t valid_utf8_length(std::string_view text);

/// `text` with U+FFFD in place of each byte that is not part of a UTF-8 character.
std::string to_valid_utf8(std::string_view text);

}  // namespace cukiln
