#include "views.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "driver/api.hpp"
#include "numpy.hpp"
#include "runtime/embedding.hpp"

namespace cukiln::python {
namespace {

using Extents = std::vector<std::int64_t>;

nb::object entry(const nb::dict& interface, const char* key) {
  return interface.contains(key) ? nb::borrow(interface[key]) : nb::none();
}

template <class T>
T required(const nb::dict& interface, const char* key) {
  T value;
  if (nb::try_cast(entry(interface, key), value)) return value;
  fail<ArgumentError>("its __cuda_array_interface__ has no valid \"{}\"", key);
}

/// NumPy reads "descr", in which a record's fields may have padding between them.
nb::object described_dtype(const nb::dict& interface) {
  nb::object plain = as_numpy_dtype(required<nb::str>(interface, "typestr"));
  const nb::object fields = entry(interface, "descr");
  if (fields.is_none() || nb::cast<char>(plain.attr("kind")) != 'V') return plain;
  const nb::object full = nb::module_::import_("numpy.lib.format").attr("descr_to_dtype")(fields);
  const bool is_a_record =
      !full.attr("names").is_none() && nb::len(nb::getattr(full, "names")) != 0;
  return is_a_record && full.attr("itemsize").equal(plain.attr("itemsize")) ? full : plain;
}

detail::Place place_of_memory(const detail::ArrayView& view) {
  if (view.count == 0) return detail::place_of(device());  // The address is null.
  if (const auto place = detail::find_place_of(view.address)) return *place;
  fail<ArgumentError>("its __cuda_array_interface__ gives {:#x}, which is on no GPU", view.address);
}

}  // namespace

std::shared_ptr<void> share(nb::handle object) {
  return {object.inc_ref().ptr(),
          [](PyObject* held) { clean_up_in_python([&] { Py_DECREF(held); }); }};
}

std::optional<Borrowed> borrow_cuda_array(nb::handle object) {
  // Some libraries raise other errors than AttributeError for what only DLPack can describe.
  const nb::object offered =
      nb::steal(PyObject_GetAttrString(object.ptr(), "__cuda_array_interface__"));
  if (!offered) PyErr_Clear();
  if (!offered || !nb::isinstance<nb::dict>(offered)) return std::nullopt;
  const auto interface = nb::borrow<nb::dict>(offered);
  // Before version 3, which JAX lacks, it cannot say when the array is ready. DLPack can.
  if (!interface.contains("stream") && nb::hasattr(object, "__dlpack__")) return std::nullopt;
  if (!entry(interface, "mask").is_none()) throw ArgumentError("masked arrays are not supported");

  Borrowed array{
      .view = {}, .shape = required<Extents>(interface, "shape"), .owner = share(object)};
  // A type string cannot spell bfloat16, but the array's own dtype can.
  array.numpy_dtype = nb::getattr(object, "dtype", nb::none());
  if (!is_numpy_dtype(array.numpy_dtype)) {
    array.numpy_dtype = described_dtype(interface);
  }
  detail::ArrayView& view = array.view;
  view.dtype = to_dtype(array.numpy_dtype);
  std::tie(view.address, view.read_only) =
      required<std::pair<std::uint64_t, bool>>(interface, "data");

  detail::byte_count(array.shape, view.dtype);
  const bool has_strides = !entry(interface, "strides").is_none();
  if (has_strides) array.strides = required<Extents>(interface, "strides");
  if (has_strides && array.strides.size() != array.shape.size()) {
    throw ArgumentError("its strides do not fit its shape");
  }
  measure(view, array.shape.size(), array.shape.data(),
          has_strides ? array.strides.data() : nullptr, view.dtype.size);
  view.place = place_of_memory(view);
  if (!entry(interface, "stream").is_none()) {
    // Numba gives 0, which is forbidden as ambiguous. The legacy stream follows either meaning.
    view.stream = std::max(required<std::uintptr_t>(interface, "stream"), driver::legacy_stream);
  }
  return array;
}

}  // namespace cukiln::python
