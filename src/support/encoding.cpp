#include "support/encoding.hpp"

#include <bit>
#include <optional>

#include "support/strings.hpp"

namespace cukiln {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

bool is_surrogate(char32_t code) { return code >= 0xD800 && code < 0xE000; }

int utf8_length(char32_t code) { return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000); }

void append_utf8(std::string& text, char32_t code) {
  const int length = utf8_length(code);
  const unsigned lead_marker = length == 1 ? 0 : 0xFF00U >> length;
  text += static_cast<char>(lead_marker | code >> 6 * (length - 1));
  for (int left = length - 2; left >= 0; --left) {
    text += static_cast<char>(0x80 | (code >> 6 * left & 0x3F));
  }
}

/// The length of the character that starts `text`, or 0 if it is malformed.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const int length = std::countl_one(lead);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || text.size() < static_cast<std::size_t>(length)) return 0;
  char32_t code = lead & 0x7F >> length;
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  return utf8_length(code) == length && code <= 0x10FFFF && !is_surrogate(code) ? length : 0;
}

/// With no byte-order mark, UTF-16 shows in its ASCII characters: every other byte is zero.
std::optional<std::endian> utf16_byte_order(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return std::endian::little;
  if (bytes.starts_with("\xFE\xFF")) return std::endian::big;
  if (bytes.size() % 2 != 0 || bytes.find('\0') == std::string_view::npos) return std::nullopt;
  std::size_t little = 0;
  std::size_t big = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    little += bytes[i] != '\0' && bytes[i + 1] == '\0';
    big += bytes[i] == '\0' && bytes[i + 1] != '\0';
  }
  const std::size_t characters = bytes.size() / 2;
  if (std::max(little, big) * 4 < characters) return std::nullopt;
  return little > big ? std::endian::little : std::endian::big;
}

std::string from_utf16(std::string_view bytes, std::endian order) {
  const std::size_t count = bytes.size() / 2;
  const std::size_t high = order == std::endian::little ? 1 : 0;
  const auto unit = [&](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[2 * i + high]) << 8 |
           static_cast<unsigned char>(bytes[2 * i + 1 - high]);
  };
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    char32_t code = unit(i);
    if ((code & 0xFC00) == 0xD800 && i + 1 < count && (unit(i + 1) & 0xFC00) == 0xDC00) {
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(++i) & 0x3FF));
    }
    append_utf8(text, is_surrogate(code) ? replacement_character : code);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  const auto order = utf16_byte_order(bytes);
  std::string text = order ? from_utf16(bytes, *order) : std::string(bytes);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (contains(text, "\r")) text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  return text;
}

std::size_t valid_utf8_length(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size()) {
    const std::size_t length = character_length(text.substr(valid));
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

std::string to_valid_utf8(std::string_view text) {
  std::string result;
  while (true) {
    const std::size_t valid = valid_utf8_length(text);
    result += text.substr(0, valid);
    if (valid == text.size()) return result;
    append_utf8(result, replacement_character);
    text.remove_prefix(valid + 1);
  }
}

}  // namespace cukiln
