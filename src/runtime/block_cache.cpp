#include "runtime/block_cache.hpp"

#include <bit>
#include <mutex>
#include <vector>

#include "runtime/stream_state.hpp"

namespace cukiln::detail {
namespace {

/// The streams that have ever kept a block.
struct Keepers {
  std::mutex mutex;
  std::vector<std::weak_ptr<StreamState>> streams;
};

Keepers& keepers() {
  static auto& all = *new Keepers;
  return all;
}

void enlist(StreamState& stream) {
  const std::lock_guard lock(keepers().mutex);
  std::erase_if(keepers().streams, [](const auto& known) { return known.expired(); });
  keepers().streams.push_back(stream.weak_from_this());
}

}  // namespace

std::optional<BlockCache::SizeClass> BlockCache::size_class(const StreamState& stream,
                                                            std::uint64_t bytes) {
  // A borrowed stream's owner may destroy it, or capture it into a graph, unseen.
  if (stream.device.checks_bounds || stream.is_borrowed() || in_forked_child()) return std::nullopt;
  const int index = static_cast<int>(std::bit_width((bytes - 1) / SizeClass{0}.bytes()));
  return index < SizeClass::count ? std::optional(SizeClass{index}) : std::nullopt;
}

driver::Address BlockCache::take(SizeClass size) {
  for (std::atomic<driver::Address>& place : blocks_[size.index]) {
    if (place.load(std::memory_order_relaxed) == 0) continue;
    if (const driver::Address block = place.exchange(0)) return block;
  }
  return 0;
}

bool BlockCache::keep(StreamState& stream, SizeClass size, driver::Address block) {
  if (in_forked_child()) return false;
  if (!is_listed_.load(std::memory_order_relaxed) && !is_listed_.exchange(true)) enlist(stream);
  for (std::atomic<driver::Address>& place : blocks_[size.index]) {
    driver::Address held = place.load(std::memory_order_relaxed);
    if (held == 0 && place.compare_exchange_strong(held, block)) return true;
  }
  return false;
}

void BlockCache::release(StreamState& stream) {
  DeviceState& device = stream.device;
  for (int index = 0; index < SizeClass::count; ++index) {
    while (const driver::Address block = take({index})) {
      if (device.pool() != nullptr) {
        driver::insist(device.api.pool_free, block, stream.handle);
      } else {
        stream.drain();  // Freeing need not wait.
        driver::insist(device.api.free, block);
      }
    }
  }
}

void release_spare_blocks(DeviceState& device) {
  const std::lock_guard lock(keepers().mutex);
  for (const auto& known : keepers().streams) {
    const std::shared_ptr<StreamState> stream = known.lock();
    if (stream && &stream->device == &device) stream->spare_blocks.release(*stream);
  }
}

}  // namespace cukiln::detail
