#pragma once

#include <memory>

#include "compat/routine.hpp"
#include "cukiln/stream.hpp"

namespace cukiln::compat {

/// An event with the driver's own flags and behaviour, which another process may share.
class CUKILN_API Event {
 public:
  Event(Device device, unsigned flags);
  Event(Device device, const driver::IpcHandle& exported);

  Device device() const { return device_; }

  void record(const Stream& stream) const;
  void hold_back(const Stream& stream) const;
  void synchronize() const;
  bool is_done() const;
  float milliseconds_until(const Event& end) const;
  driver::IpcHandle ipc_handle() const;

 private:
  void own(driver::Event handle);

  Device device_;
  std::shared_ptr<driver::OpaqueEvent> handle_;
};

}  // namespace cukiln::compat
