#include "arrays.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "array/geometry.hpp"
#include "cukiln/stream.hpp"
#include "devices.hpp"
#include "dlpack.hpp"
#include "driver/api.hpp"
#include "graphs.hpp"
#include "numpy.hpp"
#include "pinned_memory.hpp"
#include "runtime/embedding.hpp"
#include "runtime/numbers.hpp"
#include "torch.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using Kind = DType::Kind;

PyTypeObject* array_type = nullptr;

/// An ndarray that a device can read, with the values of `values`.
nb::object to_plain_ndarray(nb::handle values, nb::handle dtype) {
  if (dtype.is_none() && is_plain_ndarray(values)) return nb::borrow(values);
  try {
    const nb::object array = call_numpy("asarray", values, dtype);
    const nb::object native = array.attr("dtype").attr("newbyteorder")("=");
    return call_numpy("asarray", array, native, "order"_a = "C");
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    fail<ArgumentError>("the {} does not make an array: {}", class_of(values),
                        nb::str(error.value()).c_str());
  }
}

/// Checks what C++ cannot see: a record's fields, and the host's shape.
void require_same_form(const char* transfer, const PyArray& self, nb::handle host) {
  require_same_records(transfer, self, host.attr("dtype"));
  // Either side may be flat, but (2, 3) for (3, 2) is a mistake.
  const Array& array = self.array;
  const Shape shape = to_shape(host.attr("shape"));
  if (shape.size() > 1 && array.shape().size() > 1 && shape != array.shape()) {
    fail<ArgumentError>("{}: the array has shape {}, but the host's has {}", transfer,
                        detail::to_text(array.shape()), detail::to_text(shape));
  }
}

void upload(const PyArray& self, nb::handle values, bool wait) {
  nb::object host = to_plain_ndarray(values, nb::none());
  // Python's numbers have no dtype, so they take the array's, if that loses no fraction.
  if (!nb::hasattr(values, "dtype")) {
    const nb::object given = std::exchange(host, to_plain_ndarray(values, self.dtype()));
    if (detail::is_whole(self.array.dtype()) &&
        !nb::cast<bool>(call_numpy("array_equal", given, host))) {
      fail<ArgumentError>("upload: the values do not fit in {}", self.array.dtype().name());
    }
  }
  require_same_form("upload", self, host);
  const detail::ArrayView view = view_ndarray(host);
  // The driver does not promise to have read a converted copy before it is dropped.
  wait |= !host.is(values) && host.attr("base").is_none();
  without_gil([&] { self.array.upload(view, Wait{wait}); });
  keep_if_recording(host);
}

nb::object download(const PyArray& self, nb::object host, bool wait) {
  if (!is_ndarray(host)) {
    fail<ArgumentError>("download: expected a NumPy array, got {}", class_of(host));
  }
  require_same_form("download", self, host);
  detail::ArrayView view = view_ndarray(host);
  if (view.layout == detail::Layout::contiguous || view.read_only) {
    view.layout = detail::Layout::contiguous;  // It is refused for what matters more.
    without_gil([&] { self.array.download(view, Wait{wait}); });
    keep_if_recording(host);
  } else {
    const nb::object dense = call_numpy("empty_like", host, "order"_a = "C");
    call_numpy("copyto", host, download(self, dense, true));
  }
  return host;
}

nb::object to_numpy(const PyArray& self) {
  return download(self, call_numpy("empty", to_tuple(self.array.shape()), self.dtype()), true);
}

PyArray allocate(Array (*make)(Shape, DType), nb::handle shape, nb::handle spelling) {
  const nb::object numpy_dtype = as_numpy_dtype(spelling);
  const DType dtype = to_dtype(numpy_dtype);
  Shape extents = to_shape(shape);
  return {without_gil([&] { return make(std::move(extents), dtype); }), numpy_dtype};
}

PyArray copy_to_device(nb::handle values, nb::handle dtype) {
  const nb::object host = to_plain_ndarray(values, dtype);
  PyArray copy = allocate(empty, host.attr("shape"), host.attr("dtype"));
  const detail::ArrayView view = view_ndarray(host);
  without_gil([&] { copy.array.upload(view, Wait::yes); });
  return copy;
}

nb::object move_to(nb::pointer_and_handle<PyArray> self, nb::handle where, nb::handle on) {
  const Array& array = self.p->array;
  const Device target = as_device(where);
  const std::optional<Stream> stream = to_stream(on);
  if (stream && stream->device() != target && stream->device() != array.device()) {
    fail<ArgumentError>(
        "to_device: the copy is from {} to {}, but the stream is on {}. Give a stream of either "
        "end, or none.",
        array.device().id(), target.id(), stream->device().id());
  }
  if (array.view().place == detail::place_of(target)) return nb::borrow(self.h);
  return nb::cast(self.p->kin(without_gil([&] {
    std::optional<Use> use;
    if (stream) use.emplace(*stream);
    return array.to_device(target);
  })));
}

nb::object as_array_on(nb::handle values, nb::handle dtype, nb::handle where) {
  if (where.is_none()) return as_array(values, dtype);
  const nb::object array = [&] {
    const Use there(as_device(where));
    return as_array(values, dtype);
  }();
  return move_to({nb::inst_ptr<PyArray>(array), array}, where, nb::none());
}

nb::object adopt(const Borrowed& borrowed) {
  Array array = without_gil([&] {
    return detail::borrow_array(borrowed.view, borrowed.shape, borrowed.strides, borrowed.owner);
  });
  return nb::cast(PyArray(std::move(array), borrowed.numpy_dtype));
}

Borrowed borrow_any_dlpack(nb::handle object) {
  return is_tensor(object) ? borrow_tensor(object) : borrow_dlpack(object, driver::legacy_stream);
}

nb::object from_dlpack(nb::handle object) {
  if (nb::isinstance<PyArray>(object)) return nb::borrow(object);
  if (!nb::hasattr(object, "__dlpack__")) {
    fail<ArgumentError>("from_dlpack: a {} has no __dlpack__", class_of(object));
  }
  return adopt(taking_gil([&] { return borrow_any_dlpack(object); }));
}

std::optional<Borrowed> borrow_foreign(nb::handle object) {
  if (is_ndarray(object)) return std::nullopt;
  auto borrowed = is_tensor(object) ? std::nullopt : borrow_cuda_array(object);
  if (!borrowed && nb::hasattr(object, "__dlpack__")) return borrow_any_dlpack(object);
  return borrowed;
}

/// For the PyCUDA layer, whose allocators give addresses.
PyArray wrap_address(std::uint64_t address, nb::handle shape, nb::handle spelling,
                     nb::handle strides, nb::handle owner) {
  const nb::object dtype = as_numpy_dtype(spelling);
  return {detail::wrap_address({address}, to_shape(shape), to_axes(strides).value_or(Shape{}),
                               to_dtype(dtype), share(owner)),
          dtype};
}

/// Array has no constructor, so this is how a subclass gets its instances.
nb::object as_instance_of(const PyArray& self, const nb::type_object& subclass) {
  if (PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(subclass.ptr()), array_type) == 0) {
    fail<ArgumentError>("{} is not a subclass of Array", nb::repr(subclass).c_str());
  }
  nb::object object = nb::inst_alloc(subclass);
  new (nb::inst_ptr<PyArray>(object)) PyArray(self.kin(self.array));
  nb::inst_mark_ready(object);
  return object;
}

using Pair = std::pair<int, int>;

nb::object export_dlpack(const PyArray& self, std::optional<std::intptr_t> stream,
                         std::optional<Pair> max_version, std::optional<Pair> dl_device,
                         std::optional<bool> copy) {
  const bool versioned = max_version && max_version->first >= 1;
  const bool moves = dl_device && !nb::cast(*dl_device).equal(dlpack_device(self.array));
  const bool to_host = moves ? dl_device->first == static_cast<int>(dlpack::DeviceType::cpu)
                             : !self.array.device().is_gpu();
  if (stream && *stream < -1) throw nb::value_error("a stream is -1, 1, 2 or a handle");
  if (moves || (copy == true && to_host)) {
    if (copy == false || !to_host) {
      throw nb::buffer_error("an Array is shared where it is, or copied to the host");
    }
    const nb::object host = from_dlpack(to_numpy(self));
    return to_dlpack(nb::cast<const PyArray&>(host).array, versioned, true);
  }
  const Array array = copy == true ? self.array.copy() : self.array;
  nb::object capsule = to_dlpack(array, versioned, copy == true);
  // The protocol's -1 asks for no ordering, and None means the legacy stream.
  if (stream == -1) {
    detail::lose_track_of(array);
  } else {
    const auto consumer =
        to_host ? std::nullopt : std::optional<std::uintptr_t>(stream.value_or(0));
    without_gil([&] { detail::lend_array(array, consumer); });
  }
  return capsule;
}

nb::dict cuda_array_interface(const PyArray& self) {
  if (!self.array.device().is_gpu()) {
    throw nb::attribute_error("an Array on the CPU device has no __cuda_array_interface__");
  }
  without_gil([&] { detail::lend_array(self.array, driver::legacy_stream); });
  detail::lose_track_of(self.array);
  const nb::object dtype = self.dtype();
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = to_tuple(self.array.shape());
  interface["typestr"] = dtype.attr("str");
  interface["descr"] = dtype.attr("descr");
  const detail::ArrayView& view = self.array.view();
  interface["data"] = nb::make_tuple(view.count != 0 ? view.address : 0, view.read_only);
  interface["strides"] = nb::none();
  if (!self.array.is_contiguous()) interface["strides"] = to_tuple(self.array.strides());
  interface["stream"] = driver::legacy_stream;
  return interface;
}

nb::object to_numpy_implicitly(const PyArray& self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false) throw nb::value_error("an Array reaches NumPy only as a copy");
  return call_numpy("asarray", to_numpy(self), dtype);
}

void bind_array_class(nb::module_& module) {
  nb::class_<PyArray> array(module, "Array", "An array on a device, with NumPy's semantics.",
                            nb::is_weak_referenceable(), nb::type_slots(operator_slots()));
  array_type = reinterpret_cast<PyTypeObject*>(array.ptr());
  bind_array_functions(module, array);
  array.def_prop_ro("shape", [](const PyArray& self) { return to_tuple(self.array.shape()); })
      .def_prop_ro("strides", [](const PyArray& self) { return to_tuple(self.array.strides()); })
      .def_prop_ro(
          "is_contiguous", [](const PyArray& self) { return self.array.is_contiguous(); },
          "Whether it lies in C order with no gaps, as a kernel's pointer needs.")
      .def_prop_ro("dtype", &PyArray::dtype)
      .def_prop_ro("ndim", [](const PyArray& self) { return self.array.shape().size(); })
      .def_prop_ro("size", [](const PyArray& self) { return self.array.size(); })
      .def_prop_ro("nbytes", [](const PyArray& self) { return self.array.nbytes(); })
      .def_prop_ro("device", [](const PyArray& self) { return self.array.device(); })
      .def_prop_ro(
          "address", [](const PyArray& self) { return self.array.pointer().address; },
          "Where it starts on its device. The number does not keep it alive.")
      .def("numpy", &to_numpy, "A copy on the host, after all the work queued on the array.")
      .def("to_device", &move_to, nb::arg(), nb::kw_only(), "stream"_a = nb::none(),
           "This array if it is on that device, and otherwise a contiguous copy there. A stream of "
           "either device stands in for that one's current stream.")
      .def("upload", &upload, "values"_a, nb::kw_only(), "wait"_a = true,
           "Fills the array. With wait=False, a copy from pinned memory runs in the background.")
      .def("download", &download, "out"_a, nb::kw_only(), "wait"_a = true,
           "Copies into a NumPy array and returns it. With wait=False, a copy to pinned memory "
           "runs in the background.")
      .def("_as", &as_instance_of, "subclass"_a)
      .def("__array__", &to_numpy_implicitly, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", &export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const PyArray& self) { return dlpack_device(self.array); })
      .def_prop_ro("__cuda_array_interface__", &cuda_array_interface)
      .def("__len__",
           [](const PyArray& self) {
             if (self.array.shape().empty()) throw nb::type_error("a 0-d array has no length");
             return self.array.shape().front();
           })
      .def("__repr__", [](const PyArray& self) {
        return format("<Array {} of {} on {}>", detail::to_text(self.array.shape()),
                      self.array.dtype().name(), self.array.device().id());
      });
}

}  // namespace

PyArray::PyArray(Array array, nb::handle numpy_dtype) : array(std::move(array)) {
  if (this->array.dtype().kind == Kind::record) record_dtype = nb::borrow(numpy_dtype);
}

PyArray::~PyArray() {
  if (detail::release_may_wait(array)) drop_without_gil(array);
}

nb::object PyArray::dtype() const {
  return record_dtype ? record_dtype : to_numpy_dtype(array.dtype());
}

const PyArray* find_array(PyObject* object) {
  const bool is_one = PyObject_TypeCheck(object, array_type) && nb::inst_ready(object);
  return is_one ? nb::inst_ptr<PyArray>(object) : nullptr;
}

nb::object to_python(Array&& array) {
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<PyArray>(object)) PyArray(std::move(array), nb::handle());
  nb::inst_mark_ready(object);
  return object;
}

nb::object as_array(nb::handle object, nb::handle spelling) {
  const nb::object dtype = spelling.is_none() ? nb::none() : as_numpy_dtype(spelling);
  nb::object array = nb::borrow(object);
  if (!nb::isinstance<PyArray>(object)) {
    const auto borrowed = taking_gil([&] { return borrow_foreign(object); });
    if (!borrowed) return nb::cast(copy_to_device(object, dtype));
    array = adopt(*borrowed);
  }
  const auto& found = nb::cast<const PyArray&>(array);
  if (found.array.view().place == detail::on_host) {
    return nb::cast(copy_to_device(to_numpy(found), dtype));
  }
  if (dtype.is_none()) return array;
  require_same_records("asarray", found, dtype);
  if (to_dtype(dtype) == found.array.dtype()) return array;
  return to_python(found.array.astype(to_dtype(dtype)));
}

nb::object share_device_array(nb::handle object) {
  const auto borrowed = taking_gil([&] { return borrow_foreign(object); });
  return borrowed && borrowed->view.place != detail::on_host ? adopt(*borrowed) : nb::object();
}

nb::object as_array_beside(const PyArray* peer, nb::handle object, nb::handle dtype) {
  if (peer == nullptr || peer->array.device() == device()) return as_array(object, dtype);
  const Use there(peer->array.device());
  return as_array(object, dtype);
}

std::optional<DType> to_optional_dtype(nb::handle spelling) {
  return spelling.is_none() ? std::nullopt : std::optional(to_dtype(as_numpy_dtype(spelling)));
}

std::optional<Array> to_out(nb::handle out) {
  if (out.is_none()) return std::nullopt;
  if (const PyArray* array = find_array(out.ptr())) return array->array;
  fail<ArgumentError>("out must be an Array, but is {}", class_of(out));
}

std::optional<Shape> to_axes(nb::handle axes) {
  return axes.is_none() ? std::nullopt : std::optional(to_shape(axes));
}

void require_same_records(const char* name, const PyArray& array, nb::handle numpy_dtype) {
  const auto is_raw = [](nb::handle dtype) {
    return dtype.attr("names").is_none() && nb::cast<char>(dtype.attr("kind")) == 'V';
  };
  const nb::object& own = array.record_dtype;
  if (own && !is_raw(own) && !is_raw(numpy_dtype) && !own.equal(numpy_dtype)) {
    fail<ArgumentError>("{}: the array's dtype is {}, but the other's is {}", name,
                        nb::str(own).c_str(), nb::str(numpy_dtype).c_str());
  }
}

void bind_arrays(nb::module_& module) {
  import_numpy();
  bind_array_class(module);
  bind_operations(module);
  bind_generators(module);
  bind_random(module);
  bind_pinned_memory(module);
  module.def("_wrap_address", &wrap_address, "address"_a, "shape"_a, "dtype"_a,
             "strides"_a = nb::none(), "owner"_a = nb::none());
  module.def(
      "empty", [](nb::handle shape, nb::handle dtype) { return allocate(empty, shape, dtype); },
      "shape"_a, "dtype"_a = nb::none(), "An array of garbage on the current device.");
  module.def(
      "zeros", [](nb::handle shape, nb::handle dtype) { return allocate(zeros, shape, dtype); },
      "shape"_a, "dtype"_a = nb::none(), "An array of zeros on the current device.");
  module.def(
      "asarray", &as_array_on, "values"_a, "dtype"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none(),
      "Copies host values to `device`, or else the current one. What is on a device is shared, "
      "unless `device` is another.");
  module.def("from_dlpack", &from_dlpack, "array"_a,
             "An Array that shares another library's memory.");
}

}  // namespace cukiln::python
