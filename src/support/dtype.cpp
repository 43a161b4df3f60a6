#include "cukiln/dtype.hpp"

#include "support/format.hpp"

namespace cukiln {

std::string DType::name() const {
  const std::uint64_t bits = std::uint64_t{size} * 8;
  switch (kind) {
    case Kind::boolean: return "bool";
    case Kind::integer: return format("int{}", bits);
    case Kind::unsigned_integer: return format("uint{}", bits);
    case Kind::real: return format("float{}", bits);
    case Kind::bfloat: return format("bfloat{}", bits);
    case Kind::complex: return format("complex{}", bits);
    case Kind::record: break;
  }
  return format("{}-byte record", size);
}

}  // namespace cukiln
