#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

template <class Word>
void blend(std::byte* __restrict to, const std::byte* __restrict from, Mask lanes) {
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const std::size_t offset = lane * sizeof(Word);
    const Word chosen = (lanes & lane_bit[lane]) != 0 ? ~Word{0} : 0;
    const Word kept = load_from<Word>(to + offset) & ~chosen;
    store_to(to + offset, kept | (load_from<Word>(from + offset) & chosen));
  }
}

}  // namespace

CUKILN_LANE_LOOP void blend32(std::byte* __restrict to, const std::byte* __restrict from,
                              Mask lanes) {
  blend<U32>(to, from, lanes);
}

CUKILN_LANE_LOOP void blend64(std::byte* __restrict to, const std::byte* __restrict from,
                              Mask lanes) {
  blend<U64>(to, from, lanes);
}

}  // namespace cukiln::cpu
