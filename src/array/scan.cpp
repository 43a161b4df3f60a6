// The host's side of scan.cuh.

#include <algorithm>

#include "array/geometry.hpp"
#include "array/promotion.hpp"
#include "array/source.hpp"
#include "runtime/array.hpp"
#include "support/format.hpp"
#include "support/rounding.hpp"

namespace cukiln::detail {
namespace {

constexpr int threads = 256;
constexpr std::int64_t tiles_in_group = 32;

/// One scan of arrays that do not clobber each other.
class ScanLaunch {
 public:
  ScanLaunch(const Routine& routine, Totals totals, const Array& in, int axis, const Array& out)
      : terms_{{&in}, {&out}},
        traversal_(routine, terms_, in.shape()),
        device_(device_of(routine.name, terms_)),
        is_exclusive_(totals == Totals::exclusive),
        length_(in.shape()[axis]),
        rows_(in.size() / length_) {
    Shape others;
    for (int other = 0; other < in.ndim(); ++other) {
      if (other != axis) others.push_back(other);
    }
    traversal_.sort_for(0, others);
    traversal_.add_axes(others);
    traversal_.add_axes({axis});
  }

  void run() { suits_a_thread_to_a_row() ? by_rows() : by_tiles(); }

 private:
  bool suits_a_thread_to_a_row() const {
    const int last = traversal_.rank() - 1;
    const bool are_side_by_side =
        std::abs(traversal_.stride(0, last - 1)) < std::abs(traversal_.stride(0, last));
    return length_ <= 32 || (rows_ >= 1024 && length_ < 1024) ||
           (rows_ >= 4096 && are_side_by_side);
  }

  template <class Define>
  const LoadedKernel& kernel(bool is_tiled, Define define) {
    Key key = traversal_.key(device_);
    key.push_back(2 * is_tiled + is_exclusive_);
    const auto generate = [&] {
      Source source(traversal_, "scan");
      source.define_fold();
      define(source);
      return source.load(device_);
    };
    return *traversal_.routine.generated->get(key, generate).kernels[0];
  }

  void by_rows() {
    Call call(kernel(false, [&](Source& source) {
      source.define_kernel(
          "rows", threads,
          format("{}, long long rows,\n    {}", source.space(), source.parameters()),
          format("cukiln::scan_rows<CukilnFold, {}>(space, rows, x0, x1)", is_exclusive_));
    }));
    traversal_.write_space(call);
    call.add(rows_);
    traversal_.write_terms(call);
    Queue(device_, terms_).launch(call, divide_up(rows_, threads), threads);
  }

  void by_tiles() {
    traversal_.choose_packs();
    const int lanes = traversal_.lanes();
    const int words = divide_up(traversal_.routine.fold.size, 4);
    const int packs = std::clamp(32 / (words * lanes), 1, 16);
    Call call(kernel(true, [&](Source& source) {
      source.define_kernel(
          "tiles", threads,
          format("{}, unsigned tiles, cukiln::Group<CukilnFold::Type>* groups,\n    {}",
                 source.space(), source.parameters()),
          format("cukiln::scan_tiles<CukilnFold, {}, {}, {}, {}>(space, tiles, groups, x0, x1)",
                 is_exclusive_, threads, packs, lanes));
    }));

    const std::int64_t tiles = divide_up(length_, threads * packs * lanes);
    const std::int64_t groups = tiles > 1 ? rows_ * divide_up(tiles, tiles_in_group) : 0;
    const Array mailboxes =
        allocate_array(device_, {groups, tiles_in_group + 2, words}, dtype_of<std::uint64_t>());
    Queue queue(device_, terms_);
    if (groups != 0) queue.clear(mailboxes);
    traversal_.write_space(call);
    call.add(static_cast<std::uint32_t>(tiles), mailboxes.pointer());
    traversal_.write_terms(call);
    queue.launch(call, rows_ * tiles, threads);
  }

  Terms terms_;
  Traversal traversal_;
  DeviceState& device_;
  bool is_exclusive_;
  std::int64_t length_;
  std::int64_t rows_;
};

}  // namespace

Array run_scan(const Routine& routine, Totals totals, const Array& a,
               std::optional<std::int64_t> axis, const std::optional<Array>& out, DType dtype) {
  DeviceState& device = device_of(routine.name, Terms{{&a}, {out ? &*out : nullptr}});
  Array in = axis && a.ndim() != 0 ? a : a.reshape({static_cast<std::int64_t>(a.size())});
  const int along = to_axis(routine.name, axis.value_or(0), in.ndim());
  if (out) {
    require_shape_of_out(routine.name, *out, in.shape());
    require_same_kind(routine.name, dtype, out->dtype());
    require_writable(routine.name, *out);
  }
  const bool is_direct = out && out->dtype() == dtype && !may_clobber(*out, in);
  Array results = is_direct ? *out : allocate_array(device, in.shape(), dtype);
  if (results.size() != 0) ScanLaunch(routine, totals, in, along, results).run();
  if (!out || is_direct) return results;
  out->fill(results);
  return *out;
}

}  // namespace cukiln::detail
