// The host's side of elementwise.cuh.

#include <algorithm>
#include <forward_list>

#include "array/geometry.hpp"
#include "array/source.hpp"
#include "support/format.hpp"
#include "support/rounding.hpp"

namespace cukiln::detail {
namespace {

constexpr int threads = 256;
constexpr int least_elements = 4;

/// Packs for each thread.
int packs_for(int lanes) { return std::max(1, least_elements / lanes); }

Generated generate(const Traversal& traversal, DeviceState& device) {
  Source source(traversal, "elementwise");
  source.define_map("void");
  source.define_kernel(
      "elementwise", threads,
      format("{}, long long count, unsigned tiles,\n    {}", source.space(), source.parameters()),
      format("cukiln::elementwise<{}, {}>(space, count, tiles, CukilnMap{{{}}})", threads,
             packs_for(traversal.lanes()), source.arguments()));
  return source.load(device);
}

void launch(const Routine& routine, const Terms& terms, const Shape& shape, DeviceState& device) {
  Traversal traversal(routine, terms, shape);
  Shape axes = to_axes(routine.name, {}, shape.size());
  const auto written = std::ranges::find_if(routine.parameters, &Parameter::is_written);
  if (const std::size_t term = written - routine.parameters.begin();
      term < terms.size() && !terms[term].array->is_contiguous()) {
    traversal.sort_for(term, axes);
  }
  traversal.add_axes(axes);

  const auto tile = [&] { return threads * traversal.lanes() * packs_for(traversal.lanes()); };
  const std::int64_t count = volume(shape);
  // Unoptimised code would load a whole tile of an output that it only writes, and be told off for
  // reading what was never written.
  const bool has_tiles = count >= tile() && (!device.target.debug ||
                                             std::ranges::count(routine.parameters, Role::update,
                                                                &Parameter::role) == 0);
  has_tiles ? traversal.choose_packs() : traversal.assume_packs();
  const std::int64_t tiles = has_tiles ? count / tile() : 0;

  const Generated& generated =
      routine.generated->get(traversal.key(device), [&] { return generate(traversal, device); });
  Call call(*generated.kernels[0]);
  traversal.write_space(call);
  call.add(count, static_cast<std::uint32_t>(tiles));
  traversal.write_terms(call);
  Queue(device, terms).launch(call, tiles + divide_up(count - tiles * tile(), threads), threads);
}

bool is_clobbered(const Routine& routine, const Terms& terms, std::size_t input) {
  if (terms[input].array == nullptr || routine.parameters[input].role != Role::input) return false;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    if (routine.parameters[term].is_written() &&
        may_clobber(*terms[term].array, *terms[input].array)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void run_elementwise(const Routine& routine, const Terms& terms, const Shape& shape) {
  DeviceState& device = device_of(routine.name, terms);
  if (volume(shape) == 0) return;
  Terms safe = terms;
  std::forward_list<Array> copies;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    if (is_clobbered(routine, terms, term)) {
      safe[term].array = &copies.emplace_front(terms[term].array->copy());
    }
  }
  launch(routine, safe, shape, device);
}

}  // namespace cukiln::detail
