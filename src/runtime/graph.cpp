#include "runtime/graph.hpp"

#include "cukiln/error.hpp"
#include "runtime/current.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"

namespace cukiln {
namespace detail {

using driver::insist;
using driver::Status;

Recording* current_recording() {
  const StreamState* stream = thread_choice().stream;
  return stream != nullptr ? stream->recording() : nullptr;
}

GraphState::~GraphState() {
  abandon();
  DeviceState& state = device.state();
  if (executable_ == nullptr) return;
  clean_up(state, [&] { insist(state.api.executable_destroy, executable_.load()); });
}

void GraphState::begin() {
  if (stream_) throw LaunchError("a graph is recorded only once. Make another with graph().");
  refuse_if_recording("another graph");
  DeviceState& state = device.state();
  const ContextScope scope(state);
  // Other threads could not use the legacy stream while one that takes turns with it recorded.
  const auto stream = StreamState::make_independent(state);
  recording_ = std::make_unique<Recording>();
  state.recordings.open();
  // In the other modes, the driver would refuse to allocate or to load a module meanwhile.
  const Status status = state.api.capture_begin(stream->handle, driver::CaptureMode::relaxed);
  if (status != Status::success) state.recordings.close();
  state.check(status, "starting to record a graph");
  stream_ = stream;
  stream_->record_into(recording_.get());
  enter(Stream(stream_));
}

Status GraphState::stop_recording(driver::Graph& captured) {
  DeviceState& state = device.state();
  leave(stream_.get());
  stream_->record_into(nullptr);
  recording_->finish();
  const Status status = insist(state.api.capture_end, stream_->handle, &captured);
  state.recordings.close();
  return status;
}

void GraphState::end() {
  if (!stream_ || stream_->recording() == nullptr) throw LaunchError("the graph is not recording");
  DeviceState& state = device.state();
  std::optional<ContextScope> scope;
  try {
    scope.emplace(state);
  } catch (const Error&) {
    abandon();  // Or the thread would go on recording.
    throw;
  }
  driver::Graph captured = nullptr;
  Status status = stop_recording(captured);
  driver::Executable executable = nullptr;
  if (status == Status::success) {
    status = state.api.graph_instantiate(&executable, captured, 0);
    insist(state.api.graph_destroy, captured);
  }
  if (status != Status::success) recording_.reset();
  if (status == Status::capture_invalidated) {
    throw LaunchError(
        "the graph cannot be recorded, because another library waited for its stream or for the "
        "whole device meanwhile. Move that call out of the recording.");
  }
  state.check(status, "recording a graph");
  in_log_.emplace(*state.launches, recording_->description());
  executable_ = executable;
}

void GraphState::abandon() noexcept {
  if (!stream_ || stream_->recording() == nullptr) return;
  clean_up(device.state(), [&] {
    driver::Graph captured = nullptr;
    if (stop_recording(captured) == Status::success) {
      insist(device.state().api.graph_destroy, captured);
    }
    recording_.reset();
  });
  stream_->record_into(nullptr);  // Even if the process is ending.
}

void GraphState::launch(const std::optional<Stream>& chosen) const {
  refuse_if_recording("the launch of a graph");
  driver::Executable executable = executable_;
  if (executable == nullptr || !in_log_) {
    throw LaunchError("the graph has not been recorded to its end, so there is nothing to launch");
  }
  DeviceState& state = device.state();
  StreamState& stream = chosen ? *chosen->state() : current_stream_on(state);
  if (&stream.device != &state) {
    fail<ArgumentError>(
        "the graph is on {0}, but the stream is on {1}. Launch it on a stream of {0}, or record "
        "another on {1}.",
        state.id, stream.device.id);
  }
  const ContextScope scope(state);
  recording_->prepare_replay(stream, chosen || thread_choice().stream == &stream);
  const Status status = [&] {
    const std::lock_guard lock(launching_);
    return state.api.graph_launch(executable, stream.handle);
  }();
  state.check(status, "launching a graph");
  in_log_->note_launch();
  stream.mark_if_borrowed();
}

}  // namespace detail

Device Graph::device() const { return state_->device; }

void Graph::launch(const std::optional<Stream>& stream) const { state_->launch(stream); }

Graph graph(const std::function<void()>& work) {
  auto state = std::make_shared<detail::GraphState>(device());
  state->begin();
  work();  // If it throws, dropping the state abandons the recording.
  state->end();
  return Graph(std::move(state));
}

}  // namespace cukiln
