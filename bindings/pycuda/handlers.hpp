#pragma once

// In, Out and InOut, and subclasses of their base.

#include <memory>
#include <span>
#include <vector>

#include "cukiln/stream.hpp"
#include "python.hpp"
#include "runtime/staging.hpp"

namespace cukiln::python::pycuda {

/// Names the classes, which are Python's.
void set_handler_classes(nb::handle base, nb::handle in, nb::handle out, nb::handle in_out);

bool is_handler(nb::handle object);

/// The handlers of a launch. Small arrays in new wrappers, which is the usual case, travel together
/// and allocate nothing. The others are told through their methods.
class Handlers {
 public:
  bool empty() const { return told_.empty() && staged_.empty(); }

  /// Gives the handler's memory, or null if `before_launch` will place it.
  nb::object add(nb::handle handler, std::size_t position);

  /// Queues the uploads, and writes the addresses that were left open.
  void before_launch(const Stream& stream, nb::handle given_stream,
                     std::span<detail::Argument> arguments);
  void after_launch(Device device, nb::handle given_stream);

 private:
  struct Staged {
    nb::handle handler;
    nb::object array;
    std::vector<std::size_t> positions;
  };

  std::vector<nb::handle> told_;
  std::vector<Staged> staged_;
  std::vector<detail::Staging::HostArray> arrays_;
  std::unique_ptr<detail::Staging> staging_;
};

}  // namespace cukiln::python::pycuda
