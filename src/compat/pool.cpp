#include "compat/pool.hpp"

#include <algorithm>
#include <bit>

#include "support/format.hpp"

namespace cukiln::compat {
namespace {

// A bin is a small floating-point number: an exponent, then the bits after the size's first.
constexpr int fraction_bits = 4;
constexpr unsigned one = 1U << fraction_bits;

}  // namespace

unsigned Pool::bin_of(std::size_t bytes) {
  const int exponent = std::bit_width(bytes | 1) - 1;
  const int shift = exponent - fraction_bits;
  return exponent * one + (shift >= 0 ? bytes >> shift : bytes << -shift) % one;
}

std::size_t Pool::size_of(unsigned bin) {
  if (bin > bin_of(SIZE_MAX)) fail<ArgumentError>("there is no bin {}", bin);
  const int shift = static_cast<int>(bin / one) - fraction_bits;
  const std::size_t significand = one + bin % one;
  return shift >= 0 ? ((significand + 1) << shift) - 1 : significand >> -shift;
}

std::optional<Allocation> Pool::reuse(Device device, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = held_.find({&device.state(), bin_of(bytes)});
  if (found == held_.end() || found->second.empty()) return std::nullopt;
  Block block = std::move(found->second.back());
  found->second.pop_back();
  --usage_.held_blocks;
  return lend(std::move(block), bytes);
}

Allocation Pool::allocate(Device device, std::size_t bytes) {
  const auto new_block = [&, size = size_of(bin_of(bytes))] {
    return std::make_shared<Allocation>(pinned_flags_
                                            ? Allocation::pinned(device, size, *pinned_flags_)
                                            : Allocation::on_device(device, size));
  };
  Block block;
  try {
    block = new_block();
  } catch (const Failure& failure) {
    if (failure.status != Status::out_of_memory) throw;
    free_held();
    block = new_block();
  }
  const std::lock_guard lock(mutex_);
  usage_.managed_bytes += block->bytes;
  return lend(std::move(block), bytes);
}

Allocation Pool::lend(Block block, std::size_t bytes) {
  ++usage_.active_blocks;
  usage_.active_bytes += bytes;
  const Allocation& whole = *block;
  return {whole.device, whole.address, bytes,
          [pool = shared_from_this(), block = std::move(block), bytes] {
            pool->take_back(block, bytes);
          }};
}

void Pool::take_back(const Block& block, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  --usage_.active_blocks;
  usage_.active_bytes -= bytes;
  if (is_holding_) {
    held_[{&block->device.state(), bin_of(bytes)}].push_back(block);
    ++usage_.held_blocks;
  } else {
    usage_.managed_bytes -= block->bytes;
  }
}

void Pool::free_held() {
  decltype(held_) dropped;  // Released after the lock, since that waits for the device.
  const std::lock_guard lock(mutex_);
  dropped.swap(held_);
  for (const auto& [bin, blocks] : dropped) {
    usage_.managed_bytes -= blocks.size() * size_of(bin.second);
  }
  usage_.held_blocks = 0;
}

void Pool::stop_holding() {
  {
    const std::lock_guard lock(mutex_);
    is_holding_ = false;
  }
  free_held();
}

Pool::Usage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace cukiln::compat
