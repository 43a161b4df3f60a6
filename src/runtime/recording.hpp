#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "cukiln/export.hpp"
#include "runtime/buffer.hpp"

namespace cukiln::detail {

class VariableTurns;

/// What the work in a graph depends on. It is gathered while the stream records.
class CUKILN_API Recording {
 public:
  /// What recorded work asks of a buffer, as `Buffer::use_on` and `Buffer::follow_on` give it.
  enum class Order { ready, after_ours };

  void keep(std::shared_ptr<const void> owner);
  void use(Buffer& buffer, Order order);
  void use(VariableTurns& turns);
  void note_kernel(const std::string& name);

  /// What a report of a fault calls the graph.
  std::string description() const;

  /// Memory for a new array. Recorded work runs in order, so it may be that of an array which was
  /// made and dropped earlier in the recording.
  std::shared_ptr<Buffer> allocate(StreamState& stream, std::uint64_t bytes);

  void finish();

  /// Orders a replay with other work, as each step in it would be. Needs the context.
  void prepare_replay(StreamState& stream, bool is_chosen) const;

 private:
  /// The memory of arrays that have been dropped, by size. Any thread may drop one.
  struct Spares {
    std::mutex mutex;
    std::multimap<std::uint64_t, std::shared_ptr<Buffer>> buffers;
  };

  std::mutex mutex_;
  std::unordered_set<std::shared_ptr<const void>> owners_;
  std::unordered_map<std::shared_ptr<Buffer>, Order> buffers_;
  std::unordered_set<VariableTurns*> turns_;
  std::set<std::string> kernel_names_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace cukiln::detail
