#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

#include "driver/api.hpp"
#include "support/workers.hpp"

namespace cukiln::driver {

/// Copies ordinary host memory through pinned chunks, on several threads. The driver stages such
/// memory on one thread, which leaves the bus mostly idle. The threads of a download also take a
/// new array's page faults in parallel.
///
/// One pipeline serves all the devices of a driver, a copy at a time.
class Pipeline {
 public:
  static constexpr std::size_t chunk_bytes = 1 << 20;
  static constexpr unsigned most_threads = 12;  ///< Each has two chunks, so 24 MiB are pinned.

  /// Where a copy is queued. The context must be current.
  struct Route {
    Context context;
    Stream stream;
  };

  Pipeline(const Table& api, unsigned threads);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() = delete;  ///< Its threads never end.

  // These return when the copy is done. They give none, having copied nothing, if the pipeline is
  // held up by another copy or the host cannot pin its chunks.

  std::optional<Status> upload(Route route, Address to, const void* from, std::size_t bytes);
  std::optional<Status> download(Route route, void* to, Address from, std::size_t bytes);

 private:
  template <class Move>
  std::optional<Status> run(Route route, std::size_t bytes, Move move);

  const Table& api_;
  const unsigned threads_;
  HelperPool helpers_;
  std::timed_mutex mutex_;
  void* chunks_ = nullptr;
};

}  // namespace cukiln::driver
