#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cukiln::detail {

/// What was last launched on a device, since a GPU does not say which kernel failed, and how much
/// has been launched. Threads that launch at once may overwrite each other's notes, which is the
/// price of taking no lock.
class LaunchLog {
 public:
  /// How much a launch adds to `work()`, unless it is brief and adds 1.
  static constexpr std::uint64_t open_ended = 16;

  /// A kernel or a graph. Its name stays in the log after it has gone.
  class Subject {
   public:
    Subject(LaunchLog& log, std::string name);
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;
    ~Subject();

    void note_launch() const { log_.note(name_.get(), work_.load(std::memory_order_relaxed)); }

    /// For cukiln's own kernels, which pass once over their arrays.
    void mark_brief() const { work_ = 1; }

   private:
    LaunchLog& log_;
    std::unique_ptr<const std::string> name_;
    mutable std::atomic<std::uint64_t> work_ = open_ended;
  };

  /// Newest first, and each once.
  std::vector<std::string> recent_names() const;

  std::uint64_t work() const { return work_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned length = 16;

  void note(const std::string* name, std::uint64_t more_work) {
    work_.store(work() + more_work, std::memory_order_relaxed);
    const unsigned newest = newest_.load(std::memory_order_relaxed);
    if (ring_[newest].load(std::memory_order_relaxed) == name) return;
    const unsigned next = (newest + 1) % length;
    ring_[next].store(name, std::memory_order_release);
    newest_.store(next, std::memory_order_relaxed);
  }

  void inherit(std::unique_ptr<const std::string> name);

  std::atomic<std::uint64_t> work_ = 0;
  std::atomic<unsigned> newest_ = 0;
  std::array<std::atomic<const std::string*>, length> ring_{};

  mutable std::mutex mutex_;  ///< Held to read a name through the ring, and to free one.
  std::vector<std::unique_ptr<const std::string>> orphans_;
};

}  // namespace cukiln::detail
