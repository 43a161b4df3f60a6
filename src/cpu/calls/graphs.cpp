// Graphs are single chains of launches, copies and fills. A GPU also captures events and pools.

#include "cpu/calls/calls.hpp"

namespace cukiln::cpu {
namespace {

void capture_begin(driver::Stream stream, driver::CaptureMode mode) {
  Device& device = caller::device();
  require(reinterpret_cast<std::uintptr_t>(stream) > driver::legacy_stream,
          Status::capture_unsupported);
  require(device.streams.contains(stream), Status::invalid_handle);
  require(mode == driver::CaptureMode::relaxed, Status::not_supported);
  device.captures.begin(stream);
}

void capture_status(driver::Stream stream, driver::CaptureStatus* status) {
  pointee(status) = caller::device().captures.status(stream);
}

void capture_end(driver::Stream stream, driver::Graph* graph) {
  Device& device = caller::device();
  pointee(graph) = nullptr;
  *graph = device.graphs.add(std::make_shared<Graph>(device.captures.end(stream)));
}

void graph_destroy(driver::Graph graph) { caller::device().graphs.remove(graph); }

void graph_instantiate(driver::Executable* executable, driver::Graph graph,
                       unsigned long long flags) {
  Device& device = caller::device();
  require(executable != nullptr && flags == 0);
  const auto made = std::make_shared<Executable>();
  made->steps = *device.graphs.at(graph);
  *executable = device.executables.add(made);
}

void executable_destroy(driver::Executable executable) {
  caller::device().executables.remove(executable);
}

void graph_launch(driver::Executable handle, driver::Stream on) {
  Scheduler& scheduler = caller::device().scheduler;
  const auto executable = caller::device().executables.at(handle);
  const auto stream = caller::stream(on);
  const std::lock_guard lock(executable->mutex);
  scheduler.submit(stream, WhenFull::wait, nullptr, executable->last_launch);
  for (const Step& step : executable->steps) step(stream);
  executable->last_launch = {{scheduler.submit(stream, WhenFull::squeeze_in, nullptr)}};
}

}  // namespace

void add_graph_calls(driver::Table& table) {
  table.capture_begin = entry<capture_begin>;
  table.capture_status = entry<capture_status>;
  table.capture_end = entry<capture_end>;
  table.graph_destroy = entry<graph_destroy>;
  table.graph_instantiate = entry<graph_instantiate>;
  table.executable_destroy = entry<executable_destroy>;
  table.graph_launch = entry<graph_launch>;
}

}  // namespace cukiln::cpu
