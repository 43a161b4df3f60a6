#define FMT_HEADER_ONLY
#include "support/format.hpp"

namespace cukiln {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace cukiln
