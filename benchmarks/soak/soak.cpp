// Many threads launch, allocate and compile for a long time, and memory must stay flat. The work is
// divided into rounds, and memory is measured between them, while nothing runs.

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <thread>

#include "memory.hpp"
#include "settings.hpp"
#include "worker.hpp"

namespace soak {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int rounds = 20;

/// Hands out the numbers below `total`, a share more in each round.
class Quota {
 public:
  explicit Quota(std::uint64_t total) : total_(total) {}

  std::optional<std::uint64_t> take(int round) {
    std::uint64_t next = taken_;
    while (next < total_ * round / rounds) {
      if (taken_.compare_exchange_weak(next, next + 1)) return next;
    }
    return std::nullopt;
  }

  std::uint64_t taken() const { return taken_; }

 private:
  std::uint64_t total_;
  std::atomic<std::uint64_t> taken_ = 0;
};

/// An empty disk cache, so that every source is compiled and the user's cache is left alone.
class ScratchCache {
 public:
  ScratchCache() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
    setenv("CUKILN_CACHE_DIR", folder_.c_str(), 1);
  }
  ScratchCache(const ScratchCache&) = delete;
  ScratchCache& operator=(const ScratchCache&) = delete;
  ~ScratchCache() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "cukiln-soak-XXXXXX";
};

class Soak {
 public:
  explicit Soak(const Settings& settings) : settings_(settings) { samples_.reserve(rounds); }

  /// Whether every result was right, and memory flat.
  bool run() {
    std::printf("%" PRIu64 " threads on %s\n", settings_.threads, device_.name().c_str());
    std::puts("seconds   launches  compiles   heap MiB  resident MiB  device MiB");
    {
      std::vector<std::jthread> threads;
      threads.reserve(settings_.threads);
      for (unsigned i = 0; i < settings_.threads; ++i) threads.emplace_back(&Soak::serve, this, i);
      for (int round = 1; round <= rounds; ++round) {
        meeting_.arrive_and_wait();
        attempt([&] { take_sample(); });
        meeting_.arrive_and_wait();
      }
    }
    std::printf("Reached %" PRIu64 " launches, %" PRIu64 " streams and events, %" PRIu64
                " allocations and %" PRIu64 " compile-and-drop cycles in %.1f s\n",
                launches(), batches_.taken(), 2 * batches_.taken() + compiles_.taken(),
                compiles_.taken(), seconds());
    if (has_failed_) return false;
    const std::array verdicts{is_flat("heap", &Memory::heap, settings_.heap_kib),
                              is_flat("resident", &Memory::resident, settings_.resident_kib),
                              is_flat("device", &Memory::device, settings_.device_kib)};
    return std::ranges::count(verdicts, false) == 0;
  }

 private:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  std::uint64_t launches() const { return batches_.taken() * Worker::batch_launches; }

  /// After a failure, the threads only keep their meetings.
  void attempt(const auto& step) {
    try {
      if (!has_failed_) step();
    } catch (const std::exception& error) {
      if (!has_failed_.exchange(true)) std::printf("FAILED: %s\n", error.what());
    }
  }

  void serve(unsigned index) {
    std::optional<Worker> worker;
    attempt([&] { worker.emplace(shared_, index, settings_.leak != 0); });
    for (int round = 1; round <= rounds; ++round) {
      attempt([&] { work(*worker, round); });
      meeting_.arrive_and_wait();
      meeting_.arrive_and_wait();
    }
  }

  /// Launching and compiling get equal time, so that neither starves under the time limit. A round
  /// is never empty for lack of time, since memory would then be flat for no good reason.
  void work(Worker& worker, int round) {
    const double deadline = static_cast<double>(settings_.seconds) * round / rounds;
    const auto launch = [&] {
      const bool is_due = batches_.take(round).has_value();
      if (is_due) worker.launch_batch();
      return is_due;
    };
    const auto compile = [&] {
      const std::optional<std::uint64_t> number = compiles_.take(round);
      if (number) worker.compile_and_drop(*number);
      return number.has_value();
    };
    bool has_worked = true;
    do {
      const double before = seconds();
      has_worked = compile();
      const double until = std::min(deadline, 2 * seconds() - before);
      while (launch()) {
        has_worked = true;
        if (seconds() >= until) break;
      }
    } while (has_worked && seconds() < deadline && !has_failed_);
  }

  void take_sample() {
    const Memory& memory = samples_.emplace_back(measure_memory(device_));
    std::printf("%7.1f %10" PRIu64 " %9" PRIu64 " %10.3f %13.1f %11.1f\n", seconds(), launches(),
                compiles_.taken(), memory.heap, memory.resident, memory.device);
    std::fflush(stdout);
  }

  bool is_flat(const char* name, double Memory::* kind, std::uint64_t limit_kib) const {
    const double grown_kib = growth(samples_, kind) * 1024;
    const bool is_within = grown_kib <= static_cast<double>(limit_kib);
    std::printf("%s %s: %+.0f KiB after the warm-up, with a limit of %" PRIu64 "\n", name,
                is_within ? "is flat" : "GROWS", grown_kib, limit_kib);
    return is_within;
  }

  Settings settings_;
  ScratchCache cache_;
  cukiln::Device device_ = cukiln::device();
  cukiln::Module shared_ = Worker::compile_shared();
  Quota batches_{(settings_.launches + Worker::batch_launches - 1) / Worker::batch_launches};
  Quota compiles_{settings_.compiles};
  std::barrier<> meeting_{static_cast<std::ptrdiff_t>(settings_.threads + 1)};
  std::atomic<bool> has_failed_ = false;
  std::vector<Memory> samples_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace
}  // namespace soak

int main(int count, char** words) {
  try {
    return soak::Soak(soak::Settings({words + 1, words + count})).run() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return 2;
  }
}
