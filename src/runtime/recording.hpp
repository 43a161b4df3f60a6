#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "cukiln/export.hpp"
#include "runtime/buffer.hpp"

namespace cukiln::detail {

class VariableTurns;

/// What the work in a graph depends on. It is gathered while the stream records.
class CUKILN_API Recording {
 public:
  void keep(std::shared_ptr<const void> owner);
  void use(Buffer& buffer);
  void use(VariableTurns& turns);

  /// Memory for a new array. Recorded work runs in order, so it may be that of an array which was
  /// made and dropped earlier in the recording.
  std::shared_ptr<Buffer> allocate(StreamState& stream, std::uint64_t bytes);

  /// Orders a replay with other work, as each launch in it would be. Needs the context.
  void prepare_replay(StreamState& stream, bool is_chosen) const;

 private:
  std::mutex mutex_;
  std::unordered_set<std::shared_ptr<const void>> owners_;
  std::unordered_set<std::shared_ptr<Buffer>> buffers_;
  std::unordered_set<VariableTurns*> turns_;
  std::multimap<std::uint64_t, std::weak_ptr<Buffer>> allocated_;  ///< By size.
};

}  // namespace cukiln::detail
