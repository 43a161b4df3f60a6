#include "compat/argument_format.hpp"

#include <charconv>

#include "compat/lenient_packing.hpp"
#include "support/format.hpp"

namespace cukiln::compat {
namespace {

DType dtype_for(char code, std::string_view text) {
  switch (code) {
    case '?': return dtype_of<bool>();
    case 'b': return dtype_of<signed char>();
    case 'B': return dtype_of<unsigned char>();
    case 'h': return dtype_of<short>();
    case 'H': return dtype_of<unsigned short>();
    case 'i': return dtype_of<int>();
    case 'I': return dtype_of<unsigned>();
    case 'l': return dtype_of<long>();
    case 'L': return dtype_of<unsigned long>();
    case 'q':
    case 'n': return dtype_of<std::int64_t>();
    case 'Q':
    case 'N':
    case 'P': return dtype_of<std::uint64_t>();
    case 'e': return float16;
    case 'f': return dtype_of<float>();
    case 'd': return dtype_of<double>();
    case 'F': return dtype_of<std::complex<float>>();
    case 'D': return dtype_of<std::complex<double>>();
    case 'c':
    case 's':
    case 'p':
    case 'x': return {DType::Kind::record, 1};
    default: fail<FormatError>("bad char in struct format {:?}", text);
  }
}

}  // namespace

ArgumentFormat parse_format(std::string_view text) {
  constexpr std::size_t most = detail::ParameterBlock::capacity;
  ArgumentFormat parsed;
  std::size_t end = 0;
  const char* const last = text.data() + text.size();
  for (const char* at = text.data() + (text.starts_with('@') ? 1 : 0); at != last; ++at) {
    if (*at == ' ' || *at == '\t' || *at == '\n') continue;
    std::uint32_t count = 1;
    const auto [code, error] = std::from_chars(at, last, count);
    at = code;
    if (at == last) fail<FormatError>("repeat count given without format specifier in {:?}", text);
    DType dtype = dtype_for(*at, text);
    std::size_t offset = aligned_for(dtype, end);
    end = offset + std::size_t{count} * dtype.size;
    if (end > most || error == std::errc::result_out_of_range) {
      fail<FormatError>("the format {:.80?} is longer than the {} bytes that a kernel can take",
                        text, most);
    }
    if (*at == 'x') continue;
    if (*at == 's' || *at == 'p') dtype.size = std::exchange(count, 1);
    for (; count != 0; --count, offset += dtype.size) {
      parsed.fields.push_back({*at, dtype});
      parsed.offsets.push_back(offset);
    }
  }
  return parsed;
}

}  // namespace cukiln::compat
