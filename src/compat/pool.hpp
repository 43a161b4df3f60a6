#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "compat/allocation.hpp"

namespace cukiln::compat {

/// Keeps released memory in bins by size, to hand it out again with no call to the driver. As in
/// PyCUDA, it does so at once, whatever is still queued on that memory.
class CUKILN_API Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Usage {
    std::size_t held_blocks = 0;
    std::size_t active_blocks = 0;
    std::size_t managed_bytes = 0;  ///< Of both kinds of block, in whole bins.
    std::size_t active_bytes = 0;   ///< As asked for.
  };

  /// Of device memory, or of pinned host memory if that has its flags given.
  explicit Pool(std::optional<unsigned> pinned_flags) : pinned_flags_(pinned_flags) {}

  /// There are 16 bins to each power of two.
  static unsigned bin_of(std::size_t bytes);
  static std::size_t size_of(unsigned bin);

  /// None if no such block is held.
  std::optional<Allocation> reuse(Device device, std::size_t bytes);
  Allocation allocate(Device device, std::size_t bytes);

  void free_held();
  void stop_holding();
  Usage usage() const;

 private:
  using Bin = std::pair<const detail::DeviceState*, unsigned>;
  using Block = std::shared_ptr<Allocation>;

  Allocation lend(Block block, std::size_t bytes);
  void take_back(const Block& block, std::size_t bytes);

  const std::optional<unsigned> pinned_flags_;
  mutable std::mutex mutex_;
  std::map<Bin, std::vector<Block>> held_;
  Usage usage_;
  bool is_holding_ = true;
};

}  // namespace cukiln::compat
