// Special registers (ISA 10).

#include <chrono>

#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/primitives.hpp"
#include "cpu/executor/warp.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using Place = const ThreadPlace&;
using enum SpecialRegister::Varies;

Mask own_bit(Place place) { return lane_bit[place.thread % warp_size]; }

/// Whether `name` is `stem`, then a number below `count`, then `suffix`.
bool is_numbered(std::string_view name, std::string_view stem, unsigned count,
                 std::string_view suffix = "") {
  for (unsigned number = 0; number < count; ++number) {
    if (name == format("{}{}{}", stem, number, suffix)) return true;
  }
  return false;
}

constexpr SpecialRegister vectors[] = {
    {"%tid", by_thread_index,
     [](Place place, unsigned axis) { return place.thread_index()[axis]; }},
    {"%ntid", never, [](Place place, unsigned axis) { return place.shape.block[axis]; }},
    {"%ctaid", by_block, [](Place place, unsigned axis) { return place.block[axis]; }},
    {"%nctaid", never, [](Place place, unsigned axis) { return place.shape.grid[axis]; }},
};

constexpr SpecialRegister scalars[] = {
    {"%laneid", by_lane, [](Place place, unsigned) { return place.thread % warp_size; }},
    {"%warpid", by_warp, [](Place place, unsigned) { return place.thread / warp_size; }},
    {"%lanemask_eq", by_lane, [](Place place, unsigned) { return own_bit(place); }},
    {"%lanemask_lt", by_lane, [](Place place, unsigned) { return own_bit(place) - 1; }},
    {"%lanemask_le", by_lane, [](Place place, unsigned) { return own_bit(place) * 2 - 1; }},
    {"%lanemask_gt", by_lane, [](Place place, unsigned) { return ~(own_bit(place) * 2 - 1); }},
    {"%lanemask_ge", by_lane, [](Place place, unsigned) { return ~(own_bit(place) - 1); }},
    {"%dynamic_smem_size", never,
     [](Place place, unsigned) { return place.shape.dynamic_shared_bytes; }},
    {"%nwarpid", never, [](Place, unsigned) { return 64U; }},
    {"%smid", by_block,
     [](Place place, unsigned) -> U32 {
       return place.shape.number_of(place.block) % place.shape.multiprocessors;
     }},
    {"%nsmid", never, [](Place place, unsigned) { return place.shape.multiprocessors; }},
    {"%reserved_smem_offset_1", never, [](Place, unsigned) { return reserved_shared_offset; }},
    // These point to the workspace of a cooperative launch, and are null for any other.
    {"%envreg1", never, [](Place place, unsigned) -> U32 { return place.shape.workspace >> 32; }},
    {"%envreg2", never, [](Place place, unsigned) -> U32 { return place.shape.workspace; }},
};

constexpr SpecialRegister grid_number{"%gridid", never,
                                      [](Place place, unsigned) { return place.shape.number; }};

/// All the clocks count nanoseconds.
void read_clock(Warp& warp, const Op& op, Mask lanes) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  warp.registers().fill(op.out[0], Width::bits64, lanes, now.count());
  warp.note_polling(op);
}

}  // namespace

Value read_special_register(Decoder& decoder, std::string_view name) {
  for (const SpecialRegister& vector : vectors) {
    if (name.size() != vector.name.size() + 2 || !name.starts_with(vector.name)) continue;
    const unsigned axis = name.back() - 'x';
    if (axis < 3 && name[vector.name.size()] == '.') return decoder.slots().special(vector, axis);
  }
  for (const SpecialRegister& scalar : scalars) {
    if (name == scalar.name) return decoder.slots().special(scalar, 0);
  }
  if (name == grid_number.name)
    return widen(decoder, decoder.slots().special(grid_number, 0), ptx::u32);
  // The other driver registers and the performance counters have no defined values.
  if (is_numbered(name, "%envreg", 32) || is_numbered(name, "%pm", 8))
    return decoder.constant(ptx::u32, 0);
  if (is_numbered(name, "%pm", 8, "_64")) return decoder.constant(ptx::b64, 0);
  if (name == "%total_smem_size") {
    return add(decoder, decoder.constant(ptx::u32, decoder.program().static_shared_bytes),
               read_special_register(decoder, "%dynamic_smem_size"));
  }
  const bool is_high_word = name == "%clock_hi" || name == "%globaltimer_hi";
  if (is_high_word || name == "%clock" || name == "%clock64" || name == "%globaltimer" ||
      name == "%globaltimer_lo") {
    decoder.emit(read_clock);
    const Value time = decoder.result(Width::bits64);
    return is_high_word ? unpack(decoder, time, 32, 1) : time;
  }
  decoder.reject(format("reads {}, which is undeclared or not supported on the CPU device", name));
}

}  // namespace cukiln::cpu
