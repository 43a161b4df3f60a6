// Sharing with other processes, and mapping a peer's memory, which these devices cannot do. Copies
// between them need neither.

#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

void device_reaches_peer(int* reaches, int device, int peer) {
  device_at(device);
  device_at(peer);
  pointee(reaches) = 0;
}

Status context_enable_peer(driver::Context peer, unsigned flags) {
  require(&caller::device() != &owner_of(peer), Status::invalid_context);
  require(flags == 0);
  return Status::peer_access_unsupported;
}

Status context_disable_peer(driver::Context peer) {
  caller::device();
  owner_of(peer);
  return Status::peer_access_not_enabled;
}

constexpr auto refuse_ipc = [](auto...) {
  caller::device();
  throw Refusal(Status::not_supported,
                "the CPU device cannot share memory or events with other processes");
};

}  // namespace

void add_sharing_calls(driver::Table& table) {
  table.device_reaches_peer = entry<device_reaches_peer>;
  table.context_enable_peer = entry<context_enable_peer>;
  table.context_disable_peer = entry<context_disable_peer>;
  table.ipc_export_memory = entry<refuse_ipc>;
  table.ipc_open_memory = entry<refuse_ipc>;
  table.ipc_close_memory = entry<refuse_ipc>;
  table.ipc_export_event = entry<refuse_ipc>;
  table.ipc_open_event = entry<refuse_ipc>;
}

}  // namespace cukiln::cpu
