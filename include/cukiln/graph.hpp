#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cukiln/stream.hpp"

namespace cukiln {

namespace detail {
class GraphState;
}

/// Recorded work, which one launch replays. Copies refer to the same graph. It keeps alive the
/// arrays and modules that it uses, but not what a raw pointer or a pinned range refers to.
class CUKILN_API Graph {
 public:
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  Device device() const;

  /// Queues the work, on the arrays as they are by then. With no stream, on the current one.
  void launch(const std::optional<Stream>& stream = {}) const;

 private:
  std::shared_ptr<detail::GraphState> state_;
};

/// Records the launches, copies and array operations that `work` queues on the current device,
/// without running them. What cannot be recorded, such as a wait, throws LaunchError.
CUKILN_API Graph graph(const std::function<void()>& work);

}  // namespace cukiln
