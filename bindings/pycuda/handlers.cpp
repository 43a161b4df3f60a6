#include "pycuda/handlers.hpp"

#include <algorithm>
#include <optional>

#include "compat/copies.hpp"
#include "numpy.hpp"

namespace cukiln::python::pycuda {
namespace {

using detail::Staging;

struct {
  nb::handle base;
  nb::handle in;
  nb::handle out;
  nb::handle in_out;
} classes;

/// None if the array must go the plain way, which also finds the words for what is wrong with it.
std::optional<Staging::HostArray> as_staged(nb::handle type, nb::handle array) {
  const bool goes_in = type.is(classes.in) || type.is(classes.in_out);
  const bool comes_back = type.is(classes.out) || type.is(classes.in_out);
  if (!(goes_in || comes_back) || !is_ndarray(array)) return std::nullopt;
  detail::ArrayView view;
  try {
    view = view_ndarray(array);
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
  if (view.layout == detail::Layout::strided || (comes_back && view.read_only) ||
      view.bytes() == 0 || view.bytes() > Staging::parcel_capacity) {
    return std::nullopt;
  }
  return Staging::HostArray{view.address, view.address + view.bytes(), 1, goes_in, comes_back};
}

}  // namespace

void set_handler_classes(nb::handle base, nb::handle in, nb::handle out, nb::handle in_out) {
  classes = {base.inc_ref(), in.inc_ref(), out.inc_ref(), in_out.inc_ref()};
}

bool is_handler(nb::handle object) {
  return classes.base &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(classes.base.ptr())) != 0;
}

nb::object Handlers::add(nb::handle handler, std::size_t position) {
  const auto is_same = [&](const Staged& earlier) { return earlier.handler.is(handler); };
  if (const auto earlier = std::ranges::find_if(staged_, is_same); earlier != staged_.end()) {
    earlier->positions.push_back(position);
    return {};
  }
  if (nb::getattr(handler, "_memory", handler).is_none()) {
    nb::object array = nb::getattr(handler, "array", nb::none());
    if (const auto staged = as_staged(handler.type(), array)) {
      arrays_.push_back(*staged);
      staged_.push_back({handler, std::move(array), {position}});
      return {};
    }
  }
  told_.push_back(handler);
  return handler.attr("get_device_alloc")();
}

void Handlers::before_launch(const Stream& stream, nb::handle given_stream,
                             std::span<detail::Argument> arguments) {
  for (const nb::handle handler : told_) handler.attr("pre_call")(given_stream);
  if (staged_.empty()) return;
  staging_ = without_gil([&] { return compat::stage(stream, std::move(arrays_)); });
  for (std::size_t i = 0; i < staged_.size(); ++i) {
    for (const std::size_t position : staged_[i].positions) {
      std::get<detail::ArrayView>(arguments[position]).address = staging_->address_of(i);
    }
  }
}

void Handlers::after_launch(Device device, nb::handle given_stream) {
  if (staging_) {
    without_gil([&] { compat::finish(device, *staging_); });
    // A wrapper that is used again finds what the kernel left.
    const Staging* staging = staging_.get();
    const nb::capsule owner(staging_.release(),
                            [](void* held) noexcept { delete static_cast<Staging*>(held); });
    for (std::size_t i = 0; i < staged_.size(); ++i) {
      staged_[i].handler.attr("_memory") = nb::make_tuple(staging->address_of(i), owner);
    }
  }
  for (const nb::handle handler : told_) handler.attr("post_call")(given_stream);
}

}  // namespace cukiln::python::pycuda
