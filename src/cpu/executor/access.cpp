#include "cpu/executor/access.hpp"

#include "cpu/executor/block.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

/// Checks the accesses of one op.
class Locator {
 public:
  Locator(Warp& warp, const Op& op, unsigned size, Access access)
      : warp_(warp), op_(op), size_(size), access_(access) {}

  std::byte* generic(unsigned lane, U64 address) {
    const Space space = space_of(address);
    return space == Space::global ? global(lane, address) : windowed(lane, space, address);
  }

  std::byte* global(unsigned lane, U64 address) {
    if (address - region_start_ >= region_starts_) enter_region(lane, address);
    if (is_misaligned(address)) trap_misaligned(lane, Space::global, address);
    return reinterpret_cast<std::byte*>(address);
  }

  std::byte* windowed(unsigned lane, Space space, U32 address) {
    const std::span<std::byte> memory = space == Space::shared  ? warp_.block().shared_memory()
                                        : space == Space::local ? warp_.stack(lane).memory()
                                                                : warp_.block().parameters();
    if (is_misaligned(address)) trap_misaligned(lane, space, address);
    if (U64{address} + size_ > memory.size()) return beyond(lane, space, address, memory.size());
    if (space == Space::parameter && access_ != Access::read) {
      trap(lane, Status::invalid_address_space, "forbidden", space, ", which is read-only");
    }
    return memory.data() + address;
  }

 private:
  bool is_misaligned(U64 address) const { return (address & (size_ - 1)) != 0; }

  void enter_region(unsigned lane, U64 address) {
    const Region* region = warp_.block().regions().find(address);
    if (region == nullptr || address - region->address + size_ > region->size) {
      trap(lane, Status::illegal_address, "out-of-bounds", Space::global,
           format(" at address {:#x}", address));
    }
    region_start_ = region->address;
    region_starts_ = region->size - size_ + 1;
  }

  /// An aligned access past a space's `bytes` is a bug, unless it is to reserved shared memory.
  [[gnu::cold]] std::byte* beyond(unsigned lane, Space space, U32 address,
                                  std::size_t bytes) const {
    if (space == Space::shared && address - reserved_shared_offset < reserved_shared_bytes) {
      return &warp_.block().reserved_shared_memory()[address - reserved_shared_offset];
    }
    trap(lane, Status::illegal_address, "out-of-bounds", space,
         format(" at offset {}, where there are {} bytes", static_cast<S32>(address), bytes));
  }

  [[noreturn, gnu::cold]] void trap_misaligned(unsigned lane, Space space, U64 address) const {
    trap(lane, Status::misaligned_address, "misaligned", space,
         format(" at address {:#x}", address));
  }

  [[noreturn, gnu::cold]] void trap(unsigned lane, Status status, std::string_view flaw,
                                    Space space, std::string_view where) const {
    const char* action = access_ == Access::read    ? "read"
                         : access_ == Access::write ? "write"
                                                    : "atomic update";
    const char* memory = space == Space::global   ? "global"
                         : space == Space::shared ? "shared"
                         : space == Space::local  ? "local"
                                                  : "parameter";
    warp_.trap(op_, lane, status,
               format("{} {}-byte {} of {} memory{}", flaw, size_, action, memory, where));
  }

  Warp& warp_;
  const Op& op_;
  unsigned size_;
  Access access_;

  // The allocation that the last lane used, and at how many of its bytes an access may start.
  U64 region_start_ = 0;
  U64 region_starts_ = 0;
};

}  // namespace

Lanes<std::byte*> locate(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access) {
  Locator locator(warp, op, size, access);
  const std::byte* bases = warp.registers().at(op.in[0]);
  const U64 offset = op.immediate;
  const Space space = op.space;
  const auto wide = [=](unsigned lane) { return load_from<U64>(bases + lane * sizeof(U64)); };
  const auto narrow = [=](unsigned lane) { return load_from<U32>(bases + lane * sizeof(U32)); };

  Lanes<std::byte*> hosts;
  if (has_window(space)) {
    for (const unsigned lane : LanesOf{lanes}) {
      hosts[lane] = locator.windowed(lane, space, narrow(lane) + offset);
    }
  } else if (space == Space::generic) {
    for (const unsigned lane : LanesOf{lanes}) {
      hosts[lane] = locator.generic(lane, wide(lane) + offset);
    }
  } else {
    for (const unsigned lane : LanesOf{lanes}) {
      hosts[lane] = locator.global(lane, wide(lane) + offset);
    }
  }
  return hosts;
}

const std::byte* locate_generic(Warp& warp, const Op& op, unsigned lane, U64 address,
                                unsigned size) {
  return Locator(warp, op, size, Access::read).generic(lane, address);
}

}  // namespace cukiln::cpu
