#include "cpu/executor/registers.hpp"

#include "cpu/executor/simd.hpp"

namespace cukiln::cpu {
namespace {

template <class T>
void fill_words(std::byte* words, Mask lanes, T value) {
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) store_to(words + lane * sizeof(T), value);
  } else {
    for (const unsigned lane : LanesOf{lanes}) store_to(words + lane * sizeof(T), value);
  }
}

template <class T>
void spread_words(std::byte* words, Affine affine) {
  T value = affine.base;
  for (unsigned lane = 0; lane < warp_size; ++lane, value += static_cast<T>(affine.stride)) {
    store_to(words + lane * sizeof(T), value);
  }
}

}  // namespace

U64 RegisterFile::get_bits(Slot slot, Width width, unsigned lane) {
  if (width == Width::predicate) return (predicate(slot) >> lane) & 1;
  return width == Width::bits32 ? get<U32>(slot, lane) : get<U64>(slot, lane);
}

void RegisterFile::fill(Slot slot, Width width, Mask lanes, U64 bits) {
  switch (width) {
    case Width::predicate: return set_predicate(slot, lanes, bits != 0 ? all_lanes : 0);
    case Width::bits32: return fill_words(at(slot), lanes, static_cast<U32>(bits));
    case Width::bits64: return fill_words(at(slot), lanes, bits);
  }
}

void RegisterFile::find_affine(Slot slot, Width width, Mask lanes) {
  const U64 base = get_bits(slot, width, 0);
  const U64 stride = lanes == 1 ? 0 : get_bits(slot, width, 1) - base;
  const auto strays = [&]<class T>(T) {
    return lanes_where(
        [&](unsigned lane) { return get<T>(slot, lane) != T(base + lane * stride); });
  };
  set_affine(slot, width, {base, stride});
  const Mask astray = width == Width::bits32 ? strays(U32{}) : strays(U64{});
  form(slot).state = (astray & lanes) == 0 ? State::both : State::lanes;
}

RegisterFile::Spread RegisterFile::spreader(Width width) {
  return width == Width::bits32 ? vectorized<spread_words<U32>>() : vectorized<spread_words<U64>>();
}

}  // namespace cukiln::cpu
