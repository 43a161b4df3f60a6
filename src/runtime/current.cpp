#include "runtime/current.hpp"

#include <algorithm>
#include <vector>

#include "cukiln/stream.hpp"
#include "runtime/embedding.hpp"
#include "support/format.hpp"
#include "support/threads.hpp"

namespace cukiln {
namespace detail {
namespace {

struct Scope {
  const void* key;
  DeviceState* device;
  std::shared_ptr<StreamState> stream;
};

// A launch reads only the plain copy, which needs no check that it has been constructed.
thread_local Choice innermost;

struct Scopes {
  std::vector<Scope> open;

  void publish() const {
    innermost = open.empty() ? Choice{} : Choice{open.back().device, open.back().stream.get()};
  }

  const void* enter(Scope scope) {
    open.push_back(std::move(scope));
    publish();
    return open.back().key;
  }
};

thread_local Scopes* held = nullptr;

void tidy(void* scopes) {
  innermost = {};
  held = nullptr;
  delete static_cast<Scopes*>(scopes);
}

Scopes& scopes() {
  if (held == nullptr) {
    held = new Scopes;
    at_thread_exit(tidy, held);
  }
  return *held;
}

/// The stream of the innermost scope on a device that is not the current one, if it chose any.
StreamState* outer_stream_on(const DeviceState& device) {
  refuse_if_recording_elsewhere(device);
  if (held == nullptr) return nullptr;
  const auto scope =
      std::ranges::find(held->open.rbegin(), held->open.rend(), &device, &Scope::device);
  return scope != held->open.rend() ? scope->stream.get() : nullptr;
}

StreamState* chosen_stream_on(const DeviceState& device) {
  const Choice choice = innermost;
  return choice.device == &device || choice.device == nullptr ? choice.stream
                                                              : outer_stream_on(device);
}

}  // namespace

Choice thread_choice() { return innermost; }

StreamState& current_stream_on(DeviceState& device) {
  StreamState* chosen = chosen_stream_on(device);
  return chosen != nullptr ? *chosen : *device.default_stream();
}

void refuse_if_recording(const char* what) {
  if (innermost.stream != nullptr) innermost.stream->refuse_if_recording(what);
}

void refuse_if_recording_elsewhere(const DeviceState& wanted) {
  const StreamState* stream = innermost.stream;
  if (stream == nullptr || stream->recording() == nullptr || &stream->device == &wanted) return;
  fail<LaunchError>(
      "a graph cannot record work on another device: it is on {}, and the work is on {}. Do that "
      "before or after the recording, or in a graph of its own.",
      stream->device.id, wanted.id);
}

const void* enter(Device device) {
  DeviceState* state = &device.state();
  StreamState* kept = chosen_stream_on(*state);
  return scopes().enter({state, state, kept != nullptr ? kept->shared_from_this() : nullptr});
}

const void* enter(const Stream& stream) {
  refuse_if_recording_elsewhere(stream.state()->device);
  if (stream.state().get() != innermost.stream) refuse_if_recording("work on another stream");
  return scopes().enter({stream.state().get(), &stream.state()->device, stream.state()});
}

void leave(const void* key) {
  // Not always the last: generators and coroutines leave their scopes in any order.
  auto& open = scopes().open;
  const auto scope = std::ranges::find(open.rbegin(), open.rend(), key, &Scope::key);
  if (scope != open.rend()) open.erase(std::prev(scope.base()));
  scopes().publish();
}

}  // namespace detail

Device device() {
  detail::DeviceState* chosen = detail::thread_choice().device;
  return Device(chosen != nullptr ? *chosen : detail::default_device());
}

Stream current_stream() {
  return Stream(detail::current_stream_on(device().state()).shared_from_this());
}

Use::Use(Device device) : choice_(detail::enter(device)) {}
Use::Use(const Stream& stream) : choice_(detail::enter(stream)) {}
Use::~Use() { detail::leave(choice_); }

}  // namespace cukiln
