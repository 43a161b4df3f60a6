#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace cukiln {

/// Starts a thread that is fit to run kernels. Nobody joins it, so it never holds up an exit.
void start_worker(std::function<void()> body);

/// Threads, started on demand, that callers share to spread their work.
class HelperPool {
 public:
  explicit HelperPool(unsigned most_threads) : unstarted_(most_threads) {}

  /// Calls `work`, which must not throw, here and on as many as `helpers` threads that come free
  /// meanwhile. It never waits for a busy helper, so one caller cannot stall another.
  void run(unsigned helpers, const std::function<void()>& work);

 private:
  struct Job {
    const std::function<void()>& work;
    unsigned vacancies;
    unsigned helping = 0;
  };

  void grow_to(unsigned threads);
  [[noreturn]] void serve();

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable helped_;
  std::deque<Job*> open_jobs_;
  unsigned unstarted_;
  unsigned started_ = 0;
};

}  // namespace cukiln
