#include "cpu/executor/access.hpp"

#include "cpu/executor/block.hpp"
#include "cpu/executor/reports/whereabouts.hpp"
#include "cpu/executor/shadow.hpp"
#include "support/format.hpp"

namespace cukiln::cpu {
namespace {

using driver::Status;

bool is_forbidden(const Region& region, Access access) {
  return region.kind == MemoryKind::constant && access != Access::read;
}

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
    if (is_misaligned(address))
      trap_global(lane, Status::misaligned_address, "misaligned", address);
    if (shadow_ != nullptr) track(lane, address);
    return reinterpret_cast<std::byte*>(address);
  }

  std::byte* windowed(unsigned lane, Space space, U32 address) {
    if (space == Space::shared) {
      return warp_.block().shared_memory().locate(warp_, op_, lane, address, size_, access_);
    }
    const std::span<std::byte> memory =
        space == Space::local ? warp_.stack(lane).memory() : warp_.block().parameters();
    if (is_misaligned(address)) trap_misaligned(lane, space, address);
    if (U64{address} + size_ > memory.size()) {
      trap(lane, Status::illegal_address, "out-of-bounds", space,
           format(" at offset {}, where there are {} bytes", static_cast<S32>(address),
                  memory.size()));
    }
    if (space == Space::parameter && access_ != Access::read) {
      trap(lane, Status::invalid_address_space, "forbidden", space, ", which is read-only");
    }
    return memory.data() + address;
  }

 private:
  bool is_misaligned(U64 address) const { return (address & (size_ - 1)) != 0; }

  void enter_region(unsigned lane, U64 address) {
    const Region* region = warp_.block().regions().find(address);
    if (region == nullptr || address + bytes_meant(warp_, op_, size_) > region->end()) {
      trap_global(lane, Status::illegal_address, "out-of-bounds", address);
    }
    if (is_forbidden(*region, access_)) {
      trap_global(lane, Status::invalid_address_space, "forbidden", address, Space::constant);
    }
    shadow_ = region->shadow;
    region_start_ = region->address;
    region_starts_ = std::max<U64>(region->size + 1, size_) - size_;
  }

  void track(unsigned lane, U64 address) {
    if (access_ != Access::write && !shadow_->any_written(address, size_) &&
        !is_harmless(lane, address)) {
      trap_global(lane, Status::launch_failed, "uninitialised", address);
    }
    if (access_ != Access::read) shadow_->mark(address, size_);
  }

  /// For a read of bytes that nothing has written.
  bool is_harmless(unsigned lane, U64 address) const {
    const BlindRead kind = warp_.block().blind_reads().classify(warp_, op_, lane);
    const U64 behind = std::min(address - region_start_, longest_padding);
    return kind == BlindRead::store ||
           (kind == BlindRead::padding && shadow_->any_written(address - behind, behind));
  }

  [[noreturn, gnu::cold]] void trap_global(unsigned lane, Status status, std::string_view flaw,
                                           U64 address, Space space = Space::global) const {
    const Whereabouts where =
        describe_address(warp_.block().launch(), backtrace(warp_, op_, lane), address, size_);
    trap(lane, status, where.is_freed ? "use after free:" : flaw,
         op_.space == Space::constant ? op_.space : space, ", " + where.text);
  }

  [[noreturn, gnu::cold]] void trap_misaligned(unsigned lane, Space space, U64 address) const {
    trap(lane, Status::misaligned_address, "misaligned", space,
         format(" at address {:#x}", address));
  }

  [[noreturn, gnu::cold]] void trap(unsigned lane, Status status, std::string_view flaw,
                                    Space space, std::string_view where) const {
    const char* memory = space == Space::global     ? "global"
                         : space == Space::constant ? "constant"
                         : space == Space::local    ? "local"
                                                    : "parameter";
    warp_.trap(
        op_, lane, status,
        format("{} {}-byte {} of {} memory{}", flaw, size_, access_name(access_), memory, where));
  }

  Warp& warp_;
  const Op& op_;
  unsigned size_;
  Access access_;

  // The allocation that the last lane used, and at how many of its bytes an access may start.
  U64 region_start_ = 0;
  U64 region_starts_ = 0;
  Shadow* shadow_ = nullptr;
};

}  // namespace

std::string_view access_name(Access access) {
  constexpr std::string_view names[] = {"read", "write", "atomic update", "asynchronous write"};
  return names[static_cast<U8>(access)];
}

unsigned bytes_meant(const Warp& warp, const Op& op, unsigned size) {
  const bool may_stand_for_part = size == sizeof(U32) && op.strength == Strength::signal;
  return may_stand_for_part && is_in_library(warp, op) ? 1 : size;
}

Extent extent_at(Warp& warp, const Op& op, U64 address, unsigned size, Access access) {
  Block& block = warp.block();
  if (block.checker() != nullptr) return {};
  const auto extent = [size](U64 start, std::span<std::byte> bytes) {
    return bytes.size() < size ? Extent{} : Extent{start, bytes.size() - size + 1, bytes.data()};
  };
  const Space space = op.space == Space::generic ? space_of(address) : op.space;
  const U64 window = op.space == Space::generic ? window_base(space) : 0;
  if (space == Space::local) return {};  // Each lane has its own.
  if (space == Space::parameter) {
    return access == Access::read ? extent(window, block.parameters()) : Extent{};
  }
  if (space == Space::shared) {
    const U32 number = static_cast<U32>(address) >> shared_window_shift;
    return extent(window + shared_address(number), block.shared_memory().window(number));
  }
  const Region* region = block.regions().find(address);
  // A block of the heap may be freed before the op next runs.
  if (region == nullptr || region->kind == MemoryKind::heap || is_forbidden(*region, access))
    return {};
  return extent(region->address, {reinterpret_cast<std::byte*>(region->address), region->size});
}

Lanes<std::byte*> locate_each(Warp& warp, const Op& op, Mask lanes, unsigned size, Access access) {
  Locator locator(warp, op, size, access);
  const std::byte* bases = warp.registers().at(op.in[0]);
  const U64 offset = op.immediate;
  const Space space = op.space;
  const auto wide = [=](unsigned lane) { return load_from<U64>(bases + lane * sizeof(U64)); };
  const auto narrow = [=](unsigned lane) { return load_from<U32>(bases + lane * sizeof(U32)); };

  Lanes<std::byte*> hosts;
  if (space == Space::local) {
    for (const unsigned lane : LanesOf{lanes}) {
      const std::span<std::byte> stack = warp.stack(lane).memory();
      const U32 address = narrow(lane) + offset;
      const bool is_fine = U64{address} + size <= stack.size() && (address & (size - 1)) == 0;
      hosts[lane] = is_fine ? &stack[address] : locator.windowed(lane, space, address);
    }
  } else if (has_window(space)) {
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
  if (SharedChecker* checker = warp.block().checker()) checker->note(warp, op, lanes, access);
  return hosts;
}

std::byte* locate_generic(Warp& warp, const Op& op, unsigned lane, U64 address, unsigned size,
                          Access access) {
  return Locator(warp, op, size, access).generic(lane, address);
}

}  // namespace cukiln::cpu
