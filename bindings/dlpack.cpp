#include "dlpack.hpp"

#include <algorithm>
#include <array>

#include "runtime/embedding.hpp"
#include "stable_abi.hpp"

namespace cukiln::python {
namespace {

using namespace nb::literals;
using dlpack::DeviceType;
using dlpack::TypeCode;
using Kind = DType::Kind;

constexpr std::array<std::pair<TypeCode, Kind>, 6> type_codes{{
    {TypeCode::real, Kind::real},
    {TypeCode::integer, Kind::integer},
    {TypeCode::unsigned_integer, Kind::unsigned_integer},
    {TypeCode::bfloat, Kind::bfloat},
    {TypeCode::complex, Kind::complex},
    {TypeCode::boolean, Kind::boolean},
}};

DType dtype_of_tensor(const dlpack::Tensor& tensor) {
  const std::uint32_t bits = tensor.bits * tensor.lanes;
  if (bits == 0 || bits % 8 != 0) fail<ArgumentError>("its elements have {} bits", bits);
  const auto* known = std::ranges::find(type_codes, tensor.code, &std::pair<TypeCode, Kind>::first);
  return {known != type_codes.end() && tensor.lanes == 1 ? known->second : Kind::record, bits / 8};
}

bool is_gpu(DeviceType type) {
  return type == DeviceType::cuda || type == DeviceType::cuda_managed;
}

nb::object request_capsule(nb::handle object, std::uintptr_t stream) {
  const auto type = static_cast<DeviceType>(nb::cast<int>(object.attr("__dlpack_device__")()[0]));
  const nb::object consumer = is_gpu(type) ? nb::cast(stream) : nb::none();
  try {
    return object.attr("__dlpack__")("stream"_a = consumer, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return object.attr("__dlpack__")("stream"_a = consumer);  // A producer from before DLPack 1.0.
}

template <class Managed>
Borrowed consume(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::capsule_name));
  if (managed == nullptr) throw nb::python_error();
  PyCapsule_SetName(capsule.ptr(), Managed::used_capsule_name);
  std::shared_ptr<void> owner(managed, [](Managed* held) {
    if (held->deleter != nullptr) clean_up_in_python([&] { held->deleter(held); });
  });

  // Without a version there is no flag, and the producer's arrays may be immutable, as JAX's are.
  bool read_only = true;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->version.major != 1) {
      fail<ArgumentError>("it comes as DLPack {}, and 1 is supported", managed->version.major);
    }
    read_only = (managed->flags & dlpack::read_only_flag) != 0;
  }
  const dlpack::Tensor& tensor = managed->tensor;
  Borrowed array{view_tensor(tensor), Shape(tensor.shape, tensor.shape + tensor.ndim), owner};
  array.view.read_only = read_only;
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    array.strides.push_back(tensor.strides[axis] * array.view.dtype.size);
  }
  return array;
}

Shape element_strides(const Array& array) {
  if (array.is_contiguous()) return detail::dense_strides(array.shape(), 1);
  const std::int64_t size = array.dtype().size;
  Shape strides;
  for (const std::int64_t stride : array.strides()) {
    if (stride % size != 0) throw nb::buffer_error("DLPack's strides are whole elements. Copy it.");
    strides.push_back(stride / size);
  }
  return strides;
}

template <class Managed>
struct Export {
  Array array;
  Shape strides;
  Managed managed{};
};

template <class Managed>
nb::object make_capsule(const Array& array, TypeCode code, std::uint64_t flags) {
  auto held = std::make_unique<Export<Managed>>(Export<Managed>{array, element_strides(array)});
  const detail::Place place = array.view().place;
  Managed& managed = held->managed;
  void* const data =
      place >= 0 ? reinterpret_cast<void*>(array.view().address) : detail::host_address(array);
  managed.tensor = {.data = array.size() != 0 ? data : nullptr,
                    .device_type = place >= 0 ? DeviceType::cuda : DeviceType::cpu,
                    .device_id = std::max(place, 0),
                    .ndim = static_cast<std::int32_t>(held->strides.size()),
                    .code = code,
                    .bits = static_cast<std::uint8_t>(8 * array.dtype().size),
                    .lanes = 1,
                    .shape = held->array.shape().data(),
                    .strides = held->strides.data(),
                    .byte_offset = 0};
  managed.context = held.get();
  managed.deleter = [](Managed* self) {
    const std::unique_ptr<Export<Managed>> held(static_cast<Export<Managed>*>(self->context));
    // A consumer may call this from any thread, and after Python has gone.
    if (detail::release_may_wait(held->array) && holds_gil()) drop_without_gil(held->array);
  };
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    managed.version = {1, 0};
    managed.flags = flags;
  }

  // A consumer renames the capsule when it takes over the duty to delete.
  PyObject* capsule = PyCapsule_New(&managed, Managed::capsule_name, [](PyObject* unused) {
    if (PyCapsule_IsValid(unused, Managed::capsule_name) == 0) return;
    auto* self = static_cast<Managed*>(PyCapsule_GetPointer(unused, Managed::capsule_name));
    self->deleter(self);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = held.release();
  return nb::steal(capsule);
}

}  // namespace

detail::ArrayView view_tensor(const dlpack::Tensor& tensor) {
  const DeviceType type = tensor.device_type;
  if (!is_gpu(type) && type != DeviceType::cpu && type != DeviceType::cuda_host) {
    fail<ArgumentError>("it is on a device that is not CUDA's (DLPack type {})",
                        static_cast<int>(type));
  }
  detail::ArrayView view{
      .address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
      .dtype = dtype_of_tensor(tensor),
      .place = is_gpu(type) ? tensor.device_id : detail::on_host};
  measure(view, tensor.ndim, tensor.shape, tensor.strides, 1);
  if (tensor.data == nullptr && view.count != 0) throw ArgumentError("it has no memory");
  return view;
}

Borrowed borrow_dlpack(nb::handle object, std::uintptr_t stream) {
  const nb::object capsule = request_capsule(object, stream);
  Borrowed array = PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::capsule_name) != 0
                       ? consume<dlpack::Versioned>(capsule)
                       : consume<dlpack::Unversioned>(capsule);
  if (array.view.place != detail::on_host) array.view.stream = stream;
  return array;
}

nb::tuple dlpack_device(const Array& array) {
  const detail::Place place = array.view().place;
  return nb::make_tuple(static_cast<int>(place >= 0 ? DeviceType::cuda : DeviceType::cpu),
                        std::max(place, 0));
}

nb::object to_dlpack(const Array& array, bool versioned, bool is_copy) {
  const DType dtype = array.dtype();
  const auto* known = std::ranges::find(type_codes, dtype.kind, &std::pair<TypeCode, Kind>::second);
  if (known == type_codes.end() || dtype.size > 16) {
    throw nb::buffer_error(format("DLPack has no type for a {}", dtype.name()).c_str());
  }
  const bool read_only = array.view().read_only;
  if (versioned) {
    return make_capsule<dlpack::Versioned>(
        array, known->first,
        (read_only ? dlpack::read_only_flag : 0) | (is_copy ? dlpack::copied_flag : 0));
  }
  if (read_only) throw nb::buffer_error("a read-only array needs DLPack 1.0 or later");
  return make_capsule<dlpack::Unversioned>(array, known->first, 0);
}

}  // namespace cukiln::python
