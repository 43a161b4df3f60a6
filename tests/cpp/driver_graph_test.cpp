// The conformance suite: capturing and launching graphs.

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

TEST_P(DriverConformance, ACapturedStreamRunsNothingUntilItsGraphIsLaunched) {
  const Address values = on_device({1, 1});
  int* result = pinned(2);
  Stream stream = new_stream(stream_non_blocking);
  EXPECT_OK(api.capture_begin(stream, CaptureMode::relaxed));
  EXPECT_OK(api.fill_32(values + 4, 7, 1, stream));
  queue_increase(values, 10, stream, 1, 2);
  EXPECT_OK(api.download(result, values, 8, stream));
  EXPECT_EQ(read(values, 2), (std::vector{1, 1}));  // The legacy stream goes on working.
  Graph graph = nullptr;
  EXPECT_OK(api.capture_end(stream, &graph));
  Executable executable = nullptr;
  EXPECT_OK(api.graph_instantiate(&executable, graph, 0));
  EXPECT_OK(api.graph_destroy(graph));

  Stream other = new_stream(stream_non_blocking);
  Hold hold(*this, stream);
  EXPECT_OK(api.graph_launch(executable, stream));
  EXPECT_OK(api.graph_launch(executable, other));
  EXPECT_EQ(api.stream_query(other), Status::not_ready);  // It follows the graph's last launch.
  hold.release();
  EXPECT_OK(api.executable_destroy(executable));
  EXPECT_OK(api.stream_synchronize(other));
  EXPECT_EQ(std::vector(result, result + 2), (std::vector{21, 17}));
}

TEST_P(DriverConformance, AWaitSpoilsACapture) {
  Stream stream = new_stream(stream_non_blocking);
  const auto status = [&] {
    CaptureStatus found{-1};
    EXPECT_OK(api.capture_status(stream, &found));
    return found;
  };
  for (const bool whole_device : {false, true}) {
    EXPECT_EQ(status(), CaptureStatus::none);
    EXPECT_OK(api.capture_begin(stream, CaptureMode::relaxed));
    EXPECT_EQ(status(), CaptureStatus::active);
    EXPECT_EQ(whole_device ? api.context_synchronize() : api.stream_synchronize(stream),
              Status::capture_unsupported);
    EXPECT_EQ(status(), CaptureStatus::invalidated);
    Graph graph = nullptr;
    EXPECT_EQ(api.capture_end(stream, &graph), Status::capture_invalidated);
    EXPECT_OK(api.stream_synchronize(stream));
  }
}

TEST_P(DriverConformance, CapturesDoNotNestOrTakeTheLegacyStream) {
  Stream stream = new_stream(stream_non_blocking);
  Graph graph = nullptr;
  EXPECT_EQ(api.capture_begin(nullptr, CaptureMode::relaxed), Status::capture_unsupported);
  EXPECT_EQ(api.capture_end(stream, &graph), Status::illegal_state);
  EXPECT_OK(api.capture_begin(stream, CaptureMode::relaxed));
  EXPECT_EQ(api.capture_begin(stream, CaptureMode::relaxed), Status::illegal_state);
  EXPECT_OK(api.capture_end(stream, &graph));
  EXPECT_OK(api.graph_destroy(graph));
}

}  // namespace
}  // namespace cukiln::driver
