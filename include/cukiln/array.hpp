#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cukiln/argument.hpp"
#include "cukiln/device.hpp"

namespace cukiln {

using Shape = std::vector<std::int64_t>;

/// Whether a transfer returns when it is done, or as soon as it can. Only pinned host memory lets
/// it run in the background; leave that memory alone until the stream is done.
enum class Wait : bool { no, yes };

/// A C-contiguous array on a device. Copies share its memory, which is released once the last of
/// them is gone and no queued work uses it.
class CUKILN_API Array {
 public:
  Array(std::shared_ptr<detail::Buffer> buffer, Shape shape, DType dtype, bool read_only = false);

  const Shape& shape() const { return shape_; }
  DType dtype() const { return view_.dtype; }
  std::uint64_t size() const { return view_.count; }
  std::uint64_t nbytes() const { return view_.bytes(); }
  Device device() const;
  Pointer pointer() const { return {view_.address}; }

  /// Fills the array from a host range of its dtype and size, on the current stream.
  template <detail::HostRange Range>
  void upload(const Range& from, Wait wait = Wait::yes) const {
    upload(detail::view_of(from), wait);
  }

  /// Copies the array into a host range, after all the work queued on it.
  template <detail::HostRange Range>
  void download(Range&& to, Wait wait = Wait::yes) const {
    download(detail::view_of(to), wait);
  }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> host(size());
    download(host);
    return host;
  }

  void upload(const detail::ArrayView& from, Wait wait) const;
  void download(const detail::ArrayView& to, Wait wait) const;
  const detail::Buffer* buffer() const { return buffer_.get(); }
  const detail::ArrayView& view() const { return view_; }

 private:
  std::shared_ptr<detail::Buffer> buffer_;
  Shape shape_;
  detail::ArrayView view_;
};

/// An array of garbage on the current device.
CUKILN_API Array empty(Shape shape, DType dtype);

/// An array of zeros on the current device.
CUKILN_API Array zeros(Shape shape, DType dtype);

template <class T>
Array empty(Shape shape) {
  return empty(std::move(shape), dtype_of<T>());
}

template <class T>
Array zeros(Shape shape) {
  return zeros(std::move(shape), dtype_of<T>());
}

/// A copy of a host range on the current device.
template <detail::HostRange Range>
Array asarray(const Range& host) {
  Array array = empty<std::ranges::range_value_t<Range>>({std::ranges::ssize(host)});
  array.upload(host);
  return array;
}

}  // namespace cukiln
