#include "cpu/executor/lanes.hpp"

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

}  // namespace cukiln::cpu
