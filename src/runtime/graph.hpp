#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "cukiln/graph.hpp"
#include "runtime/launch_log.hpp"
#include "runtime/recording.hpp"

namespace cukiln::detail {

/// A graph, with the steps of its recording apart, as Python's `with` needs them.
class CUKILN_API GraphState {
 public:
  explicit GraphState(Device device) : device(device) {}
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  const Device device;

  /// Makes a stream that records this thread's current one.
  void begin();
  void end();
  void abandon() noexcept;

  void launch(const std::optional<Stream>& stream) const;

 private:
  /// Gives the driver's graph, which the caller destroys.
  driver::Status stop_recording(driver::Graph& captured);

  std::shared_ptr<StreamState> stream_;
  std::unique_ptr<Recording> recording_;
  std::optional<LaunchLog::Subject> in_log_;  ///< Set before `executable_`.
  std::atomic<driver::Executable> executable_ = nullptr;
  mutable std::mutex launching_;  ///< The driver leaves a graph's threads to its user.
};

/// Null unless this thread is recording a graph.
CUKILN_API Recording* current_recording();

}  // namespace cukiln::detail
