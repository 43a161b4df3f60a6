#include "compat/allocation.hpp"

#include <algorithm>

#include "runtime/buffer.hpp"
#include "support/format.hpp"

namespace cukiln::compat {
namespace {

template <class Handle>
Allocation owning(Device device, Handle handle, std::size_t bytes,
                  Status (*Table::*release)(Handle)) {
  return {device, reinterpret_cast<Address>(handle), bytes, [device, handle, release] {
            detail::clean_up(device.state(),
                             [&] { driver::insist(device.state().api.*release, handle); });
          }};
}

}  // namespace

Allocation Allocation::on_device(Device device, std::size_t bytes) {
  constexpr const char* routine = "cuMemAlloc";
  Address address = 0;
  const Routine allocate(device, routine);
  Status status = allocate.attempt(&Table::allocate, &address, bytes);
  if (status == Status::out_of_memory) {
    detail::give_back_spare_memory(device.state());
    status = allocate.attempt(&Table::allocate, &address, bytes);
  }
  if (status == Status::out_of_memory) {
    throw Failure(routine, status,
                  format("{} bytes were asked for, and {} of {} are free", bytes,
                         device.free_memory(), device.total_memory()));
  }
  check(device, routine, status);
  return owning(device, address, bytes, &Table::free);
}

Allocation Allocation::pitched(Device device, std::size_t width, std::size_t rows,
                               unsigned access) {
  Address address = 0;
  std::size_t pitch = 0;
  Routine(device, "cuMemAllocPitch")(&Table::allocate_pitched, &address, &pitch, width, rows,
                                     access);
  return owning(device, address, pitch * rows, &Table::free);
}

// The two below back NumPy arrays, which may be empty but need an address.

Allocation Allocation::managed(Device device, std::size_t bytes, unsigned flags) {
  Address address = 0;
  Routine(device, "cuMemAllocManaged")(&Table::allocate_managed, &address,
                                       std::max<std::size_t>(bytes, 1), flags);
  return owning(device, address, bytes, &Table::free);
}

Allocation Allocation::pinned(Device device, std::size_t bytes, unsigned flags) {
  void* memory = nullptr;
  Routine(device, "cuMemHostAlloc")(&Table::allocate_host, &memory, std::max<std::size_t>(bytes, 1),
                                    flags);
  return owning(device, memory, bytes, &Table::free_host);
}

Allocation Allocation::registered(Device device, Address address, std::size_t bytes,
                                  unsigned flags) {
  void* memory = reinterpret_cast<void*>(address);
  Routine(device, "cuMemHostRegister")(&Table::host_register, memory, bytes, flags);
  return owning(device, memory, bytes, &Table::host_unregister);
}

Allocation Allocation::imported(Device device, const driver::IpcHandle& handle, unsigned flags) {
  const Routine open(device, "cuIpcOpenMemHandle");
  Address address = 0;
  open(&Table::ipc_open_memory, &address, handle, flags);
  Address base = 0;
  std::size_t bytes = SIZE_MAX;  // If the driver will not say, it alone checks copies.
  open.attempt(&Table::address_range, &base, &bytes, address);
  return owning(device, address, bytes, &Table::ipc_close_memory);
}

Allocation Allocation::cuda_array(Device device, const driver::ArrayDescriptor& descriptor) {
  driver::CudaArray array = nullptr;
  Routine(device, "cuArrayCreate")(&Table::array_create, &array, &descriptor);
  return owning(device, array, 0, &Table::array_destroy);
}

}  // namespace cukiln::compat
