#include "cpu/executor/instructions/float_pairs.hpp"

#include <functional>

#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

template <class Function>
struct Swapped {
  auto operator()(float a, float b) const { return Function{}(b, a); }
};

struct FusedOnFactor {
  float operator()(float a, float b, float c) const { return std::fma(a, b, c); }
};

struct FusedOnAddend {
  float operator()(float c, float a, float b) const { return std::fma(a, b, c); }
};

/// `Floats` are the inputs of `First`, and `Others` those that `Second` takes after its result.
template <class First, class... Floats>
struct After {
  template <class Second, class... Others>
  struct Pair {
    // Whichever NaN the first gives, the second ends the same.
    auto operator()(Floats... inputs, Others... others) const {
      const auto result = Second{}(First{}(inputs...), others...);
      if constexpr (std::is_same_v<decltype(result), const bool>) {
        return result;
      } else {
        return with_gpu_nan(result);
      }
    }
  };

  template <class Second>
  static Operation either_way(std::size_t position) {
    return position == 0 ? lanewise(Pair<Second, float>{})
                         : lanewise(Pair<Swapped<Second>, float>{});
  }

  static std::optional<Operation> comes(Meaning second, std::size_t position) {
    switch (second) {
      case Meaning::float_add: return lanewise(Pair<std::plus<>, float>{});
      case Meaning::float_multiply: return lanewise(Pair<std::multiplies<>, float>{});
      case Meaning::float_subtract: return either_way<std::minus<>>(position);
      case Meaning::float_less: return either_way<std::less<>>(position);
      case Meaning::float_at_most: return either_way<std::less_equal<>>(position);
      case Meaning::float_fma:
        return position == 2 ? lanewise(Pair<FusedOnAddend, float, float>{})
                             : lanewise(Pair<FusedOnFactor, float, float>{});
      default: return std::nullopt;
    }
  }
};

}  // namespace

std::optional<Operation> float_pair(Meaning first, Meaning second, std::size_t position) {
  switch (first) {
    case Meaning::float_add: return After<std::plus<>, float, float>::comes(second, position);
    case Meaning::float_subtract: return After<std::minus<>, float, float>::comes(second, position);
    case Meaning::float_multiply:
      return After<std::multiplies<>, float, float>::comes(second, position);
    case Meaning::float_fma:
      return After<FusedOnFactor, float, float, float>::comes(second, position);
    default: return std::nullopt;
  }
}

}  // namespace cukiln::cpu
