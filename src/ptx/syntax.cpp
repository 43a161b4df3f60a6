#include "ptx/syntax.hpp"

#include "cukiln/error.hpp"
#include "support/format.hpp"

namespace cukiln::ptx {

void reject(std::uint32_t line, std::string_view problem) {
  fail<CompileError>("PTX line {}: {}", line, problem);
}

}  // namespace cukiln::ptx
