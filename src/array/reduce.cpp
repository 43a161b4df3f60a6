// The host's side of reduce.cuh. No choice here depends on the device, so neither does the order
// in which a sum is rounded.

#include <algorithm>
#include <bit>

#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/source.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"
#include "support/rounding.hpp"

namespace cukiln::detail {
namespace {

constexpr int packs = 4;
constexpr int warp_size = 32;
constexpr std::int64_t enough_blocks = 4096;

/// As many as can each put a value in shared memory.
int threads_for(const Fold& fold) {
  return std::clamp<int>(std::bit_floor((32U << 10) / fold.size), warp_size, 256);
}

/// The least power of two that covers `count`, up to `most`.
int cover(std::int64_t count, int most) {
  return std::bit_ceil<unsigned>(std::clamp<std::int64_t>(count, 1, most));
}

struct Teams {
  std::int64_t outputs;
  std::int64_t length;
  std::int32_t size;
  std::int32_t separation = 1;

  std::int64_t blocks(int threads) const { return divide_up(outputs, threads / size); }
};

Generated generate(const Traversal& traversal, int kept, DeviceState& device) {
  const Routine& routine = traversal.routine;
  const int threads = threads_for(routine.fold);
  Source source(traversal, "reduce");
  source.define_fold();
  source.define_map("CukilnFold::Type");
  const std::string common =
      format("cukiln::Teams teams, CukilnFold::Type* partials, {}* results", routine.result.type);
  source.define_kernel(
      "reduction", threads, format("{}, {},\n    {}", source.space(), common, source.parameters()),
      format("cukiln::reduce<CukilnFold, {}, {}, {}>(space, teams, partials, results, "
             "CukilnMap{{{}}})",
             threads, packs, kept, source.arguments()));
  source.define_kernel(
      "partials", threads, common,
      format("cukiln::reduce_partials<CukilnFold, {}>(teams, partials, results)", threads));
  return source.load(device);
}

/// The largest array that is taken an element at a time, whose layout decides the kernel's.
std::optional<std::size_t> leading_term(const Traversal& traversal) {
  std::optional<std::size_t> leader;
  for (std::size_t term = 0; term < traversal.terms.size(); ++term) {
    if (traversal.is_walked(term) &&
        (!leader || traversal.terms[term].array->size() > traversal.terms[*leader].array->size())) {
      leader = term;
    }
  }
  return leader;
}

/// `results` is contiguous, and apart from the terms.
void launch(const Routine& routine, const Terms& terms, const Shape& shape, Shape reduced,
            const Array& results) {
  Traversal traversal(routine, terms, shape);
  const std::optional<std::size_t> leader = leading_term(traversal);
  Shape others;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!has_axis(reduced, axis)) others.push_back(axis);
  }
  traversal.add_axes(others);
  const int kept = traversal.rank();
  leader ? traversal.sort_for(*leader, reduced) : void(std::ranges::sort(reduced));
  traversal.add_axes(reduced);

  const int threads = threads_for(routine.fold);
  const auto outputs = static_cast<std::int64_t>(results.size());
  const std::int64_t length = volume(shape) / outputs;
  length < traversal.lanes() * packs ? traversal.assume_packs() : traversal.choose_packs();
  const int tile = traversal.lanes() * packs;
  Teams teams{outputs, length, cover(divide_up(length, tile), threads)};
  if (leader && outputs > 1 &&
      std::abs(traversal.stride(*leader, kept - 1)) <
          std::abs(traversal.stride(*leader, traversal.rank() - 1))) {
    teams.size = cover(length / (4 * tile), threads / cover(outputs, warp_size));
    teams.separation = threads / teams.size;
  }
  const std::int64_t shares = std::max<std::int64_t>(
      1, std::min(enough_blocks / teams.blocks(threads), length / (4 * tile * teams.size)));

  DeviceState& device = results.device().state();
  Key key = traversal.key(device);
  key.push_back(kept);
  const Generated& generated =
      routine.generated->get(key, [&] { return generate(traversal, kept, device); });
  const Array partials = allocate_array(device, {shares > 1 ? outputs * shares : 0},
                                        {DType::Kind::record, routine.fold.size});
  Terms used = terms;
  used.push_back({&results});
  Queue queue(device, used);

  Call first(*generated.kernels[0]);
  traversal.write_space(first);
  first.add(teams, partials.pointer(), results.pointer());
  traversal.write_terms(first);
  queue.launch(first, {teams.blocks(threads), shares}, threads);
  if (shares == 1) return;

  const Teams last{outputs, shares, cover(shares, threads)};
  Call second(*generated.kernels[1]);
  second.add(last, partials.pointer(), results.pointer());
  queue.launch(second, last.blocks(threads), threads);
}

bool can_write_directly(const Routine& routine, const Array& out, DType dtype, const Terms& terms) {
  return out.dtype() == dtype && out.is_contiguous() &&
         alignment_of(out) >= routine.result.alignment &&
         std::ranges::none_of(terms, [&](const Term& term) {
           return term.array != nullptr && may_overlap(out, *term.array);
         });
}

}  // namespace

Array run_reduction(const Routine& routine, const Terms& terms, const Shape& shape,
                    const Along& along, DType dtype) {
  const Shape reduced = to_axes(routine.name, along.axes, shape.size());
  Shape remaining;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = has_axis(reduced, axis);
    if (!is_reduced || along.keepdims) remaining.push_back(is_reduced ? 1 : shape[axis]);
  }

  const std::optional<Array>& out = along.out;
  Terms arrays = terms;
  if (out) {
    require_shape_of_out(routine.name, *out, remaining);
    require_same_kind(routine.name, dtype, out->dtype());
    require_writable(routine.name, *out);
    arrays.push_back({&*out});
  }
  DeviceState& device = device_of(routine.name, arrays);
  const bool is_direct = out && can_write_directly(routine, *out, dtype, terms);
  Array results = is_direct ? *out : allocate_array(device, remaining, dtype);
  if (results.size() != 0) launch(routine, terms, shape, reduced, results);
  if (!out || is_direct) return results;
  out->fill(results);
  return *out;
}

}  // namespace cukiln::detail
