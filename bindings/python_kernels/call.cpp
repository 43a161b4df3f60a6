#include "python_kernels/call.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "arrays.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {
namespace {

using detail::Argument;
using detail::ArrayView;
using detail::Layout;
using Family = ValueKind::Family;
using Kind = DType::Kind;

constexpr DType int64 = dtype_of<std::int64_t>();

std::uint64_t alignment_of(DType dtype) {
  if (dtype.kind == Kind::complex) return dtype.size / 2;
  return std::uint64_t{1} << std::countr_zero(dtype.size | 8U);
}

bool is_multiple(std::uint64_t value, DType dtype) {
  return (value & (alignment_of(dtype) - 1)) == 0;
}

/// The dtype that a Python number has in a kernel.
DType dtype_for(const Argument& number) {
  if (const auto* whole = std::get_if<detail::Integer>(&number); whole && whole->high == 0) {
    if (whole->dtype.kind == Kind::boolean) return whole->dtype;
    if (whole->low - (whole->negative ? 1 : 0) <= INT64_MAX) return int64;
    if (!whole->negative) return dtype_of<std::uint64_t>();
  } else if (const auto* inexact = std::get_if<detail::Inexact>(&number)) {
    if (inexact->dtype.kind == Kind::real) return dtype_of<double>();
    if (inexact->dtype.kind == Kind::complex) return dtype_of<std::complex<double>>();
  }
  throw ArgumentError("the integer does not fit in 64 bits");
}

/// Makes `view` the memory from `first` to `end`, in bytes from its element 0, so that a host
/// array is staged with its gaps.
void widen_to_span(ArrayView& view, std::int64_t first, std::int64_t end) {
  const std::uint64_t bytes = end - first;
  view.address += first;
  view.count = bytes / view.dtype.size;
  if (bytes % view.dtype.size != 0) {
    // Such elements are structs to the kernel, and a row of bytes can stand for a struct.
    view.last_extent = view.dtype.size;
    view.dtype = dtype_of<std::uint8_t>();
    view.count = bytes;
  }
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

bool is_function(PyObject* object) {
  static PyTypeObject* type = nullptr;  // Guarded by the GIL, which an import may give up.
  if (type == nullptr) type = built_in_type("FunctionType");
  return Py_IS_TYPE(object, type);
}

/// Counts a level of nesting against Python's own limit.
struct Nesting {
  Nesting() {
    if (Py_EnterRecursiveCall(" in a tuple") != 0) throw nb::python_error();
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { Py_LeaveRecursiveCall(); }
};

}  // namespace

void refuse_argument(std::string_view kernel, std::span<const std::string> names,
                     std::size_t position, std::string_view complaint) {
  fail<ArgumentError>("{}, argument {}{}: {}", kernel, position + 1,
                      position < names.size() ? format(" ({})", names[position]) : "", complaint);
}

Call::Call(std::string_view kernel, std::span<const std::string> names,
           std::span<PyObject* const> objects)
    : ends_(allocate<std::size_t>(objects.size()), objects.size()) {
  kinds_.reserve(objects.size());
  parameters_.reserve(2 * objects.size());
  std::size_t position = 0;
  try {
    for (; position < objects.size(); ++position) {
      add(objects[position]);
      ends_[position] = parameters_.size();
    }
  } catch (const ArgumentError& error) {
    refuse_argument(kernel, names, position, error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    // PyTorch appends a backtrace.
    refuse_argument(kernel, names, position,
                    format("the {} cannot be read: {}", class_of(objects[position]),
                           first_line(nb::str(error.value()).c_str())));
  }
}

std::size_t Call::origin_of(std::size_t parameter) const {
  return std::ranges::upper_bound(ends_, parameter) - ends_.begin();
}

std::optional<std::pair<std::int64_t, std::int64_t>> Call::reach_of(std::size_t parameter) const {
  const auto* view = std::get_if<ArrayView>(&parameters_[parameter]);
  if (view == nullptr || view->place == detail::on_host) return std::nullopt;
  auto arrays_before = std::ranges::count_if(
      std::span(parameters_).first(parameter),
      [](const Argument& other) { return std::holds_alternative<ArrayView>(other); });
  const ValueKind& kind = *std::ranges::find_if(kinds_, [&](const ValueKind& other) {
    return other.family == Family::array && arrays_before-- == 0;
  });
  if (kind.layout == Layout::contiguous) return std::nullopt;
  const auto* geometry =
      static_cast<const std::int64_t*>(std::get<detail::Record>(parameters_[parameter + 1]).data);
  std::pair<std::int64_t, std::int64_t> reach(0, view->dtype.size);
  for (std::size_t axis = 0; axis < kind.length; ++axis) {
    const std::int64_t stride = geometry[kind.length + axis];
    (stride < 0 ? reach.first : reach.second) += (geometry[axis] - 1) * stride;
  }
  return reach;
}

inline void Call::add(PyObject* object) {
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) {
    add_python_number(scalars_.convert_another(object));
  } else if (const PyArray* ours = find_array(object)) {
    const Array& array = ours->array;
    add_array(array.view(), {array.shape(), array.strides().data()}, ours->record_dtype);
  } else {
    taking_gil([&] { is_quick_tensor(object) ? add_tensor(object) : add_uncommon(object); });
  }
}

void Call::add_uncommon(nb::handle object) {
  PyObject* const raw = object.ptr();
  const auto add_object = [&] { kinds_.push_back({.identity = raw}); };
  // A class has its instances' attributes, and would pass for an array.
  if (object.is_none() || PyUnicode_Check(raw) || PyType_Check(raw) || is_function(raw)) {
    return add_object();
  }
  if (is_ndarray(object)) return add_borrowed(borrow_ndarray(object));
  if (is_numpy_scalar(object)) return add_numpy_scalar(object);
  if (PyLong_Check(raw) || PyFloat_Check(raw) || PyComplex_Check(raw)) {
    return add_python_number(scalars_.convert_another(raw));
  }
  if (PyTuple_Check(raw)) return add_tuple(object);
  if (nb::isinstance<Directed>(object)) return add_directed(nb::cast<const Directed&>(object));
  if (is_tensor(object) && is_quick_tensor(object)) return add_tensor(object);
  if (auto array = borrow_array_like(object)) return add_borrowed(std::move(*array));
  add_object();
}

void Call::add_tuple(nb::handle tuple) {
  const Nesting nesting;
  const Py_ssize_t length = tuple_size(tuple.ptr());
  kinds_.push_back({.family = Family::tuple,
                    .length = static_cast<std::uint32_t>(length),
                    .identity = tuple.type().ptr()});
  for (Py_ssize_t i = 0; i < length; ++i) add(PyTuple_GetItem(tuple.ptr(), i));
}

void Call::add_python_number(const Argument& number) {
  kinds_.push_back({.family = Family::number, .dtype = dtype_for(number)});
  parameters_.push_back(number);
}

void Call::add_numpy_scalar(nb::handle scalar) {
  Argument& value = parameters_.emplace_back(scalars_.convert_another(scalar.ptr()));
  ValueKind& kind = kinds_.emplace_back(ValueKind{.family = Family::number});
  if (const auto* whole = std::get_if<detail::Integer>(&value)) {
    kind.dtype = whole->dtype;
  } else if (const auto* inexact = std::get_if<detail::Inexact>(&value)) {
    kind.dtype = inexact->dtype;
  } else if (const auto* record = std::get_if<detail::Record>(&value)) {
    const nb::handle dtype = dtypes_.emplace_front(scalar.attr("dtype"));
    kind.identity = dtype.ptr();
    const char code = nb::cast<char>(dtype.attr("kind"));
    if (code == 'M' || code == 'm') {  // A time is a count of its dtype's unit.
      std::int64_t ticks = 0;
      std::memcpy(&ticks, record->data, sizeof ticks);
      value = detail::to_integer(ticks);
    } else {
      kind.family = Family::record;
    }
  } else {
    throw ArgumentError(std::get<detail::Unusable>(value).description);
  }
}

void Call::add_directed(const Directed& directed) {
  const std::size_t kind = kinds_.size();
  const std::size_t pointer = parameters_.size();
  add(directed.array.ptr());
  if (kinds_[kind].family != Family::array) {
    fail<ArgumentError>("In, Out and InOut take an array, but got {}", class_of(directed.array));
  }
  // The gaps in a view come back with it, so they have to go in.
  const bool keeps_gaps =
      directed.direction == detail::Direction::out && kinds_[kind].layout == Layout::strided;
  std::get<ArrayView>(parameters_[pointer]).direction =
      keeps_gaps ? detail::Direction::in_out : directed.direction;
}

void Call::add_tensor(nb::handle tensor) {
  dlpack::Tensor description;
  const ArrayView view = tensors_.view(tensor, description);
  const std::span shape(description.shape, description.ndim);
  add_array(view, {shape, description.strides, view.dtype.size}, {});
}

void Call::add_borrowed(Borrowed array) {
  const Borrowed& kept = borrowed_.emplace_front(std::move(array));
  add_array(kept.view, {kept.shape, kept.strides.data()}, kept.numpy_dtype);
}

inline void Call::add_array(const ArrayView& view, Axes axes, nb::handle numpy_dtype) {
  if (view.dtype.size == 0) throw ArgumentError("the array's elements have a size of 0 bytes");
  const std::size_t ndim = axes.shape.size();
  // A host array's copy starts at an aligned address.
  ValueKind& kind = kinds_.emplace_back(ValueKind{
      .family = Family::array,
      .layout = view.layout,
      .is_aligned = view.place == detail::on_host || is_multiple(view.address, view.dtype),
      .length = static_cast<std::uint32_t>(ndim),
      .dtype = view.dtype,
      .identity = view.dtype.kind == Kind::record ? numpy_dtype.ptr() : nullptr});
  if (view.layout != Layout::contiguous) return add_strided(view, axes, kind);

  parameters_.emplace_back(view);
  if (ndim == 0) return;
  auto* shape = allocate<std::int64_t>(ndim);
  for (std::size_t axis = 0; axis < ndim; ++axis) shape[axis] = axes.shape[axis];
  parameters_.emplace_back(detail::Record{shape, axes.shape.size_bytes()});
}

void Call::add_strided(ArrayView view, Axes axes, ValueKind& kind) {
  const std::size_t ndim = axes.shape.size();
  const std::span geometry(allocate<std::int64_t>(2 * ndim + 1), 2 * ndim + 1);
  std::int64_t first = 0;
  std::int64_t end = view.dtype.size;
  for (std::size_t axis = 0; axis < ndim; ++axis) {
    const std::int64_t extent = axes.shape[axis];
    const std::int64_t stride = axes.strides[axis] * axes.unit;
    geometry[axis] = extent;
    geometry[ndim + axis] = stride;
    (stride < 0 ? first : end) += (extent - 1) * stride;
    kind.is_aligned &= extent == 1 || is_multiple(stride, view.dtype);
  }
  const bool is_staged = view.place == detail::on_host;
  if (is_staged) widen_to_span(view, first, end);
  geometry.back() = is_staged ? -first : 0;
  view.layout = Layout::contiguous;  // The launch passes only a pointer, and the kernel steps.
  parameters_.emplace_back(view);
  parameters_.emplace_back(detail::Record{geometry.data(), geometry.size_bytes()});
}

}  // namespace cukiln::python
