// Views, indexing, reductions and new arrays. Most are both a function and a method, as in NumPy.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "array/geometry.hpp"
#include "arrays.hpp"
#include "cukiln/operations.hpp"
#include "numpy.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using nb::handle;
using Axis = std::optional<std::int64_t>;

PyObject* index_error = nullptr;

/// An Array for the length of a call, made from whatever the caller gave.
class Held {
 public:
  explicit Held(handle object, const PyArray* peer = nullptr, handle dtype = nb::none())
      : object_(find_array(object.ptr()) != nullptr ? nb::borrow(object)
                                                    : as_array_beside(peer, object, dtype)) {}

  const PyArray& operator*() const { return nb::cast<const PyArray&>(object_); }
  const PyArray* operator->() const { return &**this; }

 private:
  nb::object object_;
};

/// The first of a call's objects that is an Array, whose device its host values go to, or null.
const PyArray* first_array(std::span<const handle> objects) {
  for (const handle object : objects) {
    if (const PyArray* array = find_array(object.ptr())) return array;
  }
  return nullptr;
}

/// Calls `use` with values that are to be stored in `target`.
template <class Use>
void with_values_for(const char* name, const PyArray& target, handle values, Use use) {
  if (const auto number = target.record_dtype ? std::nullopt : to_number(values))
    return use(*number);
  const Held held(values, &target, target.dtype());
  if (held->record_dtype) require_same_records(name, target, held->record_dtype);
  use(held->array);
}

void fill(const PyArray& target, handle values) {
  with_values_for("fill", target, values, [&](const Operand& given) { target.array.fill(given); });
}

nb::object result_or_out(PyArray result, handle out) {
  return out.is_none() ? nb::cast(std::move(result)) : nb::borrow(out);
}

Into to_into(handle out, handle dtype) { return {to_out(out), to_optional_dtype(dtype)}; }

/// Runs `work`, whose refusals are then an IndexError as well.
template <class Work>
decltype(auto) indexing(Work work) {
  try {
    return work();
  } catch (const ArgumentError& error) {
    PyErr_SetString(index_error, error.what());
    throw nb::python_error();
  }
}

Index to_index(handle key) {
  if (key.is_none()) return newaxis;
  if (key.is(Py_Ellipsis)) return ellipsis;
  Py_ssize_t start = 0;
  if (Py_ssize_t stop = 0, step = 0; PySlice_Check(key.ptr())) {
    if (PySlice_Unpack(key.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  start = PyNumber_AsSsize_t(key.ptr(), nullptr);
  if (PyErr_Occurred() == nullptr && !PyBool_Check(key.ptr())) return start;
  PyErr_Clear();
  fail<ArgumentError>(
      "an index is made of integers, slices, None and ..., but has {}. In place of an array of "
      "indices use take or put, and in place of a mask use where.",
      class_of(key));
}

PyArray get_item(const PyArray& self, handle key) {
  return indexing([&] {
    detail::SmallVector<Index, 4> indices;
    if (!PyTuple_Check(key.ptr())) return self.kin(self.array[to_index(key)]);
    for (const handle part : key) indices.push_back(to_index(part));
    return self.kin(self.array.at(indices));
  });
}

/// `a.reshape(2, 3)` or `a.reshape((2, 3))`.
handle spread_or_whole(const nb::args& given) {
  return given.size() == 1 ? given[0] : handle(given);
}

nb::object item(const PyArray& self) {
  if (self.array.size() != 1) {
    fail<ArgumentError>("an array of shape {} is not one value. For a condition, use any or all.",
                        detail::to_text(self.array.shape()));
  }
  return nb::cast(self.kin(self.array)).attr("numpy")().attr("item")();
}

/// Calls `make` with a dtype, or none, and keeps a record's fields.
template <class Make>
PyArray with_dtype(const PyArray& like, handle spelling, Make make) {
  if (spelling.is_none()) return like.kin(make(like.array.dtype()));
  const nb::object dtype = as_numpy_dtype(spelling);
  return {make(to_dtype(dtype)), dtype};
}

PyArray convert(const PyArray& self, handle dtype) {
  if (self.record_dtype) require_same_records("astype", self, as_numpy_dtype(dtype));
  return with_dtype(self, dtype, [&](DType to) { return self.array.astype(to); });
}

IndexMode to_mode(const std::string& mode) {
  if (mode == "raise") return IndexMode::raise;
  if (mode == "wrap") return IndexMode::wrap;
  if (mode == "clip") return IndexMode::clip;
  fail<ArgumentError>("the mode is \"raise\", \"wrap\" or \"clip\", and not {:?}", mode);
}

/// Indices that are still on the host are checked there, where a mistake is no kernel's fault.
Held to_indices(const char* name, const PyArray& array, handle given, std::int64_t extent,
                IndexMode mode) {
  if (!is_ndarray(given) && !PyList_Check(given.ptr()) && !PyTuple_Check(given.ptr()) &&
      !to_number(given)) {
    return Held(given, &array);
  }
  const nb::object host = call_numpy("asarray", given);
  if (nb::cast<std::size_t>(host.attr("size")) == 0) return Held(host, &array, nb::str("int64"));
  const char kind = nb::cast<char>(host.attr("dtype").attr("kind"));
  for (const char* end : {"min", "max"}) {
    if (mode != IndexMode::raise || (kind != 'i' && kind != 'u')) break;
    const nb::int_ index(host.attr(end)());
    if (index >= nb::int_(-extent) && index < nb::int_(extent)) continue;
    indexing([&] {
      fail<ArgumentError>("{}: index {} is out of range for an extent of {}", name,
                          nb::str(index).c_str(), extent);
    });
  }
  return Held(host, &array);
}

nb::object take_from(handle a, handle indices, Axis axis, handle out, const std::string& mode,
                     handle dtype) {
  const Held source(a, first_array(std::array{indices, out}));
  const Array& array = source->array;
  const std::int64_t extent = axis && array.ndim() != 0
                                  ? array.shape()[detail::to_axis("take", *axis, array.ndim())]
                                  : array.size();
  const Held places = to_indices("take", *source, indices, extent, to_mode(mode));
  return result_or_out(
      source->kin(take(array, places->array, axis, to_mode(mode), to_into(out, dtype))), out);
}

void put_into(const PyArray& a, handle indices, handle values, const std::string& mode) {
  const Held places = to_indices("put", a, indices, a.array.size(), to_mode(mode));
  with_values_for("put", a, values,
                  [&](const Operand& given) { put(a.array, places->array, given, to_mode(mode)); });
}

nb::object join_arrays(const nb::iterable& given, Axis axis, handle out, handle dtype) {
  std::optional<Held> first;
  std::vector<Held> kept;  // These go last, since they know to release the GIL if that may wait.
  std::vector<Array> arrays;
  const nb::list all(handle{given});
  std::vector<handle> objects;
  for (const handle each : all) objects.push_back(each);
  objects.push_back(out);
  const PyArray* peer = first_array(objects);
  for (const handle each : all) {
    const Held& held = kept.emplace_back(each, peer != nullptr || !first ? peer : &**first);
    if (!first) first = held;
    if (held->record_dtype) require_same_records("concatenate", **first, held->record_dtype);
    arrays.push_back(held->array);
  }
  Array joined = concatenate(arrays, axis, to_into(out, dtype));
  return result_or_out((*first)->kin(std::move(joined)), out);
}

PyArray make_full(handle shape, handle value, handle spelling) {
  nb::object dtype = nb::borrow(spelling);
  if (dtype.is_none()) {
    dtype = (nb::hasattr(value, "dtype") ? nb::borrow(value) : call_numpy("asarray", value))
                .attr("dtype");
  }
  dtype = as_numpy_dtype(dtype);
  PyArray result(empty(to_shape(shape), to_dtype(dtype)), dtype);
  fill(result, value);
  return result;
}

PyArray make_like(Array (*make)(const Array&, std::optional<DType>), handle a, handle dtype) {
  const Held like(a);
  return with_dtype(*like, dtype, [&](DType type) { return make(like->array, type); });
}

nb::object make_range(handle start, handle stop, handle step, handle dtype) {
  const auto number = [](handle given) {
    if (const auto found = to_number(given)) return *found;
    fail<ArgumentError>("arange takes numbers, but got {}", class_of(given));
  };
  return to_python(arange(stop.is_none() ? Operand(0) : number(start),
                          number(stop.is_none() ? start : stop), number(step),
                          to_optional_dtype(dtype)));
}

void bind_views(nb::module_& module, nb::class_<PyArray>& array) {
  using Self = const PyArray&;
  array.def("__getitem__", &get_item, "key"_a.none())
      .def(
          "__setitem__",
          [](Self self, handle key, handle values) { fill(get_item(self, key), values); },
          "key"_a.none(), "values"_a)
      .def("__iter__",
           [](handle self) {
             const nb::dict builtins = nb::builtins();
             return builtins["map"](self.attr("__getitem__"), builtins["range"](nb::len(self)));
           })
      .def(
          "reshape",
          [](Self self, const nb::args& shape) {
            return self.kin(self.array.reshape(to_shape(spread_or_whole(shape))));
          },
          "A view with this shape if there is one, or else a copy.")
      .def("transpose",
           [](Self self, const nb::args& axes) {
             return self.kin(self.array.transpose(axes.empty() ? std::nullopt
                                                               : to_axes(spread_or_whole(axes))));
           })
      .def_prop_ro("T", [](Self self) { return self.kin(self.array.transpose()); })
      .def("ravel", [](Self self) { return self.kin(self.array.ravel()); })
      .def(
          "squeeze",
          [](Self self, handle axis) { return self.kin(self.array.squeeze(to_axes(axis))); },
          "axis"_a = nb::none())
      .def(
          "view",
          [](Self self, handle dtype) {
            return with_dtype(self, dtype, [&](DType as) { return self.array.view(as); });
          },
          "dtype"_a = nb::none(), "The same bytes as another dtype.")
      .def_prop_ro("real", [](Self self) { return self.kin(self.array.real()); })
      .def_prop_ro("imag", [](Self self) { return self.kin(self.array.imag()); })
      .def(
          "_strided",
          [](Self self, handle shape, handle strides, std::int64_t offset, handle dtype) {
            const Shape extents = to_shape(shape);
            const Shape steps = to_shape(strides);
            if (steps.size() != extents.size())
              throw ArgumentError("the strides do not fit the shape");
            return with_dtype(self, dtype, [&](DType as) {
              return self.array.strided(extents, steps, offset, as);
            });
          },
          "shape"_a, "strides"_a, "offset"_a = 0, "dtype"_a = nb::none());
  module.def(
      "broadcast_to",
      [](handle a, handle shape) {
        const Held held(a);
        return held->kin(held->array.broadcast_to(to_shape(shape)));
      },
      "a"_a, "shape"_a, "A read-only view that repeats the elements.");
}

void bind_values(nb::class_<PyArray>& array) {
  using Self = const PyArray&;
  const auto copy = [](Self self) { return self.kin(self.array.copy()); };
  array.def("copy", copy, "A contiguous copy.")
      .def("__copy__", copy)
      .def("__deepcopy__", [copy](Self self, handle) { return copy(self); })
      .def("astype", &convert, "dtype"_a, "A contiguous copy, converted.")
      .def("fill", &fill, "value"_a)
      .def("conj", [](Self self) { return to_python(conj(self.array)); })
      .def("item", &item, "The only element, as a Python number. It waits for the array's work.")
      .def("__bool__", [](Self self) { return nb::bool_(item(self)); })
      .def("__int__", [](Self self) { return nb::int_(item(self)); })
      .def("__float__", [](Self self) { return nb::float_(item(self)); })
      .def("__format__",
           [](nb::pointer_and_handle<PyArray> self, const nb::str& spec) {
             return nb::builtins()["format"](nb::len(spec) == 0 ? nb::str(self.h) : item(*self.p),
                                             spec);
           })
      .def("__complex__", [](Self self) { return nb::builtins()["complex"](item(self)); });
  // NumPy's operators then defer to ours, and its ufuncs do not download behind the user's back.
  array.attr("__array_ufunc__") = nb::none();
}

void bind_functions(nb::module_& module, nb::class_<PyArray>& array) {
  const auto define = [&](const char* name, auto function, const auto&... parameters) {
    const std::string doc = format("As numpy.{}.", name);
    module.def(name, function, "a"_a, parameters..., doc.c_str());
    array.def(name, function, parameters..., doc.c_str());
  };
  const auto axis = "axis"_a = nb::none();
  const auto out = "out"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();

  using Reduce = Array (*)(const Array&, const Along&);
  constexpr std::array<std::pair<const char*, Reduce>, 5> reductions{
      {{"sum", sum}, {"min", min}, {"max", max}, {"any", any}, {"all", all}}};
  for (const auto& [name, reduce] : reductions) {
    define(
        name,
        [reduce = reduce](handle a, handle axes, handle type, handle to, bool keepdims) {
          const Along along{to_axes(axes), keepdims, to_out(to), to_optional_dtype(type)};
          return result_or_out({reduce(Held(a, find_array(to.ptr()))->array, along), {}}, to);
        },
        axis, nb::kw_only(), dtype, out, "keepdims"_a = false);
  }
  define(
      "cumsum",
      [](handle a, Axis along, handle type, handle to) {
        return result_or_out(
            {cumsum(Held(a, find_array(to.ptr()))->array, along, to_into(to, type)), {}}, to);
      },
      axis, nb::kw_only(), dtype, out);
  define(
      "dot",
      [](handle a, handle b, handle to, handle type) {
        const Held first(a, first_array(std::array{b, to}));
        return result_or_out({dot(first->array, Held(b, &*first)->array, to_into(to, type)), {}},
                             to);
      },
      "b"_a, out, nb::kw_only(), dtype);
  define("take", &take_from, "indices"_a, axis, out, "mode"_a = "raise", nb::kw_only(), dtype);
  define("put", &put_into, "indices"_a, "values"_a, "mode"_a = "raise");
  module.def("concatenate", &join_arrays, "arrays"_a, "axis"_a.none() = 0, out, nb::kw_only(),
             dtype, "As numpy.concatenate.");
}

void bind_creation(nb::module_& module) {
  const auto dtype = "dtype"_a = nb::none();
  module.def("full", &make_full, "shape"_a, "fill_value"_a, dtype, "As numpy.full.");
  module.def(
      "ones",
      [](handle shape, handle type) { return make_full(shape, nb::int_(1), as_numpy_dtype(type)); },
      "shape"_a, dtype, "As numpy.ones.");
  module.def("arange", &make_range, "start"_a, "stop"_a = nb::none(), "step"_a = 1, dtype,
             "As numpy.arange.");
  const char* like = "A contiguous array with the shape and device of another.";
  for (const auto& [name, make] :
       {std::pair("empty_like", &empty_like), std::pair("zeros_like", &zeros_like),
        std::pair("ones_like", &ones_like)}) {
    module.def(
        name, [make = make](handle a, handle type) { return make_like(make, a, type); }, "a"_a,
        dtype, like);
  }
  module.def(
      "full_like",
      [](handle a, handle value, handle type) {
        PyArray result = make_like(empty_like, a, type);
        fill(result, value);
        return result;
      },
      "a"_a, "fill_value"_a, dtype, like);
}

}  // namespace

void bind_array_functions(nb::module_& module, nb::class_<PyArray>& array) {
  const nb::tuple bases = nb::make_tuple(module.attr("ArgumentError"), handle(PyExc_IndexError));
  index_error = PyErr_NewException("cukiln._core._IndexError", bases.ptr(), nullptr);
  if (index_error == nullptr) throw nb::python_error();
  module.attr("_IndexError") = handle(index_error);
  bind_views(module, array);
  bind_values(array);
  bind_functions(module, array);
  bind_creation(module);
}

}  // namespace cukiln::python
