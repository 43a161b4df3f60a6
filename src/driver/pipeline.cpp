#include "driver/pipeline.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <utility>

#include "driver/insist.hpp"

namespace cukiln::driver {
namespace {

constexpr std::size_t chunk_bytes = Pipeline::chunk_bytes;

struct Piece {
  std::size_t offset;
  std::size_t bytes;
};

/// One copy, whose pieces the threads take in turn. It hands out no more after a failure.
class Job {
 public:
  explicit Job(std::size_t bytes) : bytes_(bytes) {}

  std::optional<Piece> take() {
    const std::size_t offset = next_.fetch_add(chunk_bytes);
    if (offset >= bytes_ || status() != Status::success) return std::nullopt;
    return Piece{offset, std::min(chunk_bytes, bytes_ - offset)};
  }

  /// Keeps the first failure, and gives whether there has been none.
  bool note(Status status) {
    Status so_far = Status::success;
    return status_.compare_exchange_strong(so_far, status) && status == Status::success;
  }

  Status status() const { return status_; }

 private:
  const std::size_t bytes_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<Status> status_ = Status::success;
};

/// Pinned memory for a piece, which knows when the device is done with it.
class Chunk {
 public:
  Chunk(const Table& api, Stream stream, Job& job, std::byte* data)
      : data(data), api_(api), stream_(stream), job_(job) {
    job_.note(api_.event_create(&done_, event_disable_timing));
  }
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  ~Chunk() {
    wait();
    if (done_ != nullptr) insist(api_.event_destroy, done_);
  }

  void send(Address to, std::size_t bytes) { queued(api_.upload(to, data, bytes, stream_)); }
  void fetch(Address from, std::size_t bytes) { queued(api_.download(data, from, bytes, stream_)); }

  /// Gives whether all has gone well.
  bool wait() {
    return note(std::exchange(is_busy_, false) ? api_.event_synchronize(done_) : Status::success);
  }

  std::byte* const data;

 private:
  void queued(Status status) {
    job_.note(status);
    if (status != Status::success) return;
    is_busy_ = true;
    note(api_.event_record(done_, stream_));
  }

  /// If the event fails us, the next copy must still not find the device at work on this memory.
  bool note(Status of_event) {
    if (of_event != Status::success) api_.stream_synchronize(stream_);
    return job_.note(of_event);
  }

  const Table& api_;
  Stream stream_;
  Job& job_;
  Event done_ = nullptr;
  bool is_busy_ = false;
};

}  // namespace

Pipeline::Pipeline(const Table& api, unsigned threads)
    : api_(api), threads_(std::clamp(threads, 1U, most_threads)), helpers_(threads_ - 1) {}

/// Calls `move` on each thread with two chunks, so that it works on one while the other travels.
template <class Move>
std::optional<Status> Pipeline::run(Route route, std::size_t bytes, Move move) {
  // Waiting here keeps the pipeline free for other streams meanwhile.
  if (const Status status = api_.stream_synchronize(route.stream); status != Status::success) {
    return status;
  }
  const std::unique_lock lock(mutex_, std::chrono::milliseconds(100));
  if (!lock) return std::nullopt;
  if (chunks_ == nullptr && api_.allocate_host(&chunks_, 2 * chunk_bytes * threads_,
                                               host_alloc_portable) != Status::success) {
    chunks_ = nullptr;
    return std::nullopt;
  }

  Job job(bytes);
  std::atomic<std::size_t> unclaimed = 0;
  const auto claim = [&] {
    return Chunk(api_, route.stream, job,
                 static_cast<std::byte*>(chunks_) + chunk_bytes * unclaimed++);
  };
  const auto threads = std::clamp<std::size_t>(bytes / (2 * chunk_bytes), 1, threads_);
  helpers_.run(threads - 1, [&] {
    if (const Status status = api_.context_push(route.context); status != Status::success) {
      job.note(status);
      return;
    }
    {
      Chunk first = claim();
      Chunk second = claim();
      move(job, &first, &second);
    }
    Context popped = nullptr;
    insist(api_.context_pop, &popped);
  });
  return job.status();
}

std::optional<Status> Pipeline::upload(Route route, Address to, const void* from,
                                       std::size_t bytes) {
  return run(route, bytes, [&](Job& job, Chunk* chunk, Chunk* other) {
    for (auto piece = job.take(); piece && chunk->wait(); piece = job.take()) {
      std::memcpy(chunk->data, static_cast<const std::byte*>(from) + piece->offset, piece->bytes);
      chunk->send(to + piece->offset, piece->bytes);
      std::swap(chunk, other);
    }
  });
}

std::optional<Status> Pipeline::download(Route route, void* to, Address from, std::size_t bytes) {
  return run(route, bytes, [&](Job& job, Chunk* chunk, Chunk* other) {
    const auto fetch_into = [&](Chunk& empty) {
      const std::optional<Piece> piece = job.take();
      if (piece) empty.fetch(from + piece->offset, piece->bytes);
      return piece;
    };
    for (auto piece = fetch_into(*chunk); piece; std::swap(chunk, other)) {
      const std::optional<Piece> next = fetch_into(*other);
      if (!chunk->wait()) return;
      std::memcpy(static_cast<std::byte*>(to) + piece->offset, chunk->data, piece->bytes);
      piece = next;
    }
  });
}

}  // namespace cukiln::driver
