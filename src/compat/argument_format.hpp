#pragma once

// The formats of prepared calls, which are those of Python's `struct` in native mode.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cukiln/dtype.hpp"
#include "cukiln/error.hpp"

namespace cukiln::compat {

/// What Python sees as `struct.error`.
class CUKILN_API FormatError : public Error {
 public:
  using Error::Error;
};

struct ArgumentFormat {
  struct Field {
    char code;
    DType dtype;  ///< A record for the codes that take bytes.
  };

  std::vector<Field> fields;
  std::vector<std::size_t> offsets;
};

CUKILN_API ArgumentFormat parse_format(std::string_view text);

}  // namespace cukiln::compat
