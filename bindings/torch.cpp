#include "torch.hpp"

#include <algorithm>

#include "dlpack.hpp"
#include "driver/api.hpp"

namespace cukiln::python {
namespace {

PyTypeObject* tensor_type = nullptr;
const dlpack::ExchangeApi* exchange = nullptr;

void look_for_torch() {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!torch) return;
  nb::object type = nb::getattr(torch, "Tensor", nb::none());
  if (!type.is_type()) return;
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::ExchangeApi::capsule_name) != 0) {
    const auto* table = static_cast<const dlpack::ExchangeApi*>(
        PyCapsule_GetPointer(capsule.ptr(), dlpack::ExchangeApi::capsule_name));
    if (table->version.major == 1 && table->describe != nullptr) exchange = table;
  }
  tensor_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

// PyTorch may put off a conjugation or a negation, and the memory then lacks it.
void refuse_lazy(nb::handle tensor, const char* test, const char* fix) {
  if (nb::cast<bool>(tensor.attr(test)())) {
    fail<ArgumentError>("the tensor is a lazy view whose memory holds other values. Pass t.{}().",
                        fix);
  }
}

// A slice of a tensor with no memory, such as lazy zeros, has its offset for an address. Real
// addresses are seldom so low, so few launches have to ask.
void refuse_bare_offset(nb::handle tensor, const detail::ArrayView& view) {
  if (view.address >> 40 != 0 || view.count == 0) return;
  if (view.address == nb::cast<std::uint64_t>(tensor.attr("storage_offset")()) * view.dtype.size)
    throw ArgumentError("it has no memory");
}

}  // namespace

bool is_quick_tensor(nb::handle object) {
  return exchange != nullptr && PyObject_TypeCheck(object.ptr(), tensor_type);
}

bool is_tensor(nb::handle object) {
  if (tensor_type == nullptr) look_for_torch();
  return tensor_type != nullptr && PyObject_TypeCheck(object.ptr(), tensor_type);
}

detail::ArrayView TensorReader::view(nb::handle tensor, dlpack::Tensor& description) {
  if (exchange->describe(tensor.ptr(), &description) != 0) throw nb::python_error();
  detail::ArrayView view = view_tensor(description);
  refuse_bare_offset(tensor, view);
  if (view.dtype.kind == DType::Kind::complex) refuse_lazy(tensor, "is_conj", "resolve_conj");
  // A lazy negation is the imaginary part of a conjugate, so with more elements it has gaps.
  if (view.count == 1 && view.dtype.kind == DType::Kind::real) {
    refuse_lazy(tensor, "is_neg", "resolve_neg");
  }
  if (view.place == detail::on_host) return view;

  if (view.place != place_) {
    void* stream = nullptr;
    if (exchange->current_stream(dlpack::DeviceType::cuda, view.place, &stream) != 0) {
      throw nb::python_error();
    }
    place_ = view.place;
    stream_ = std::max(reinterpret_cast<std::uintptr_t>(stream), driver::legacy_stream);
  }
  view.stream = stream_;
  return view;
}

Borrowed borrow_tensor(nb::handle tensor) {
  refuse_lazy(tensor, "is_neg", "resolve_neg");
  std::uintptr_t stream = driver::legacy_stream;
  if (nb::cast<bool>(tensor.attr("is_cuda"))) {
    const nb::object current =
        nb::module_::import_("torch.cuda").attr("current_stream")(tensor.attr("device"));
    stream = std::max(stream, nb::cast<std::uintptr_t>(current.attr("cuda_stream")));
  }
  Borrowed array = borrow_dlpack(tensor.attr("detach")(), stream);
  refuse_bare_offset(tensor, array.view);
  array.view.read_only = false;  // No tensor is, though an older PyTorch cannot say so.
  return array;
}

}  // namespace cukiln::python
