// The conformance suite: streams and events.

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

TEST_P(DriverConformance, LaunchesAreAsynchronous) {
  for (Stream stream :
       {Stream{}, fixed_stream(legacy_stream), fixed_stream(per_thread_stream), new_stream()}) {
    Hold hold(*this, stream);
    EXPECT_EQ(api.stream_query(stream), Status::not_ready);
    hold.release();
    EXPECT_OK(api.stream_synchronize(stream));
    EXPECT_OK(api.stream_query(stream));
  }
}

TEST_P(DriverConformance, TheLegacyStreamTakesTurnsWithBlockingOnes) {
  Stream legacy = fixed_stream(legacy_stream);
  Stream blocking = new_stream();
  Stream independent = new_stream(stream_non_blocking);
  Event done = new_event();
  for (const auto& [first, second] : {std::pair{legacy, blocking},
                                      {blocking, legacy},
                                      {fixed_stream(per_thread_stream), nullptr}}) {
    const Address address = on_device({0});
    Hold hold(*this, first);
    queue_increase(address, 1, first);
    queue_increase(address, 1, second);
    EXPECT_OK(api.event_record(done, second));
    EXPECT_EQ(read(address, 1, independent), std::vector{0});
    EXPECT_EQ(api.event_query(done), Status::not_ready);
    hold.release();
    EXPECT_EQ(read(address, 1, second), std::vector{2});
  }
}

TEST_P(DriverConformance, OtherStreamsRunSideBySide) {
  Stream blocking = new_stream();
  Stream independent = new_stream(stream_non_blocking);
  int* count = pinned(1);
  int expected = 0;
  for (const auto& [held, running] :
       {std::pair{blocking, new_stream()}, {nullptr, independent}, {independent, nullptr}}) {
    Hold hold(*this, held);
    queue_increase(reinterpret_cast<Address>(count), 1, running);
    EXPECT_OK(api.stream_synchronize(running));
    EXPECT_EQ(*count, ++expected);
    hold.release();
    EXPECT_OK(api.context_synchronize());
  }
}

TEST_P(DriverConformance, EachThreadHasItsOwnPerThreadStream) {
  const Hold hold(*this, fixed_stream(per_thread_stream));
  on_another_thread([&] {
    EXPECT_OK(api.context_set(context));
    EXPECT_OK(api.stream_query(fixed_stream(per_thread_stream)));
  });
}

TEST_P(DriverConformance, AStreamWaitsForTheRecordingThatWasLatestThen) {
  Stream producer = new_stream(stream_non_blocking);
  Stream consumer = new_stream(stream_non_blocking);
  Stream idle = new_stream(stream_non_blocking);
  Event event = new_event(event_disable_timing);
  const Address address = on_device({0});

  Hold hold(*this, producer);
  queue_increase(address, 1, producer);
  EXPECT_OK(api.event_record(event, producer));
  EXPECT_OK(api.stream_wait(consumer, event, 0));
  queue_increase(address, 10, consumer);
  EXPECT_OK(api.event_record(event, idle));
  EXPECT_OK(api.event_synchronize(event));
  EXPECT_EQ(api.stream_query(consumer), Status::not_ready);
  hold.release();
  EXPECT_EQ(read(address, 1, consumer), std::vector{11});
}

TEST_P(DriverConformance, AnEventNeverRecordedCountsAsDone) {
  Event event = new_event();
  EXPECT_OK(api.event_query(event));
  EXPECT_OK(api.event_synchronize(event));
  EXPECT_OK(api.stream_wait(nullptr, event, 0));
  float milliseconds = 0;
  EXPECT_EQ(api.event_elapsed(&milliseconds, event, event), Status::invalid_handle);
}

TEST_P(DriverConformance, EventsTimeTheWorkBetweenThem) {
  Event start = new_event();
  Event end = new_event();
  Event untimed = new_event(event_disable_timing);
  EXPECT_OK(api.event_record(start, nullptr));
  Hold hold(*this, nullptr);
  EXPECT_OK(api.event_record(untimed, nullptr));
  EXPECT_OK(api.event_record(end, nullptr));
  float milliseconds = 0;
  EXPECT_EQ(api.event_elapsed(&milliseconds, start, end), Status::not_ready);
  hold.release();
  EXPECT_OK(api.event_synchronize(end));
  EXPECT_OK(api.event_elapsed(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
  EXPECT_EQ(api.event_elapsed(&milliseconds, start, untimed), Status::invalid_handle);
}

TEST_P(DriverConformance, WorkOutlivesItsStreamAndEvent) {
  const Address address = on_device({0});
  Stream consumer = new_stream(stream_non_blocking);
  Stream producer = nullptr;
  Event event = nullptr;
  EXPECT_OK(api.stream_create(&producer, stream_non_blocking));
  EXPECT_OK(api.event_create(&event, 0));

  Hold hold(*this, producer);
  queue_increase(address, 1, producer);
  EXPECT_OK(api.event_record(event, producer));
  EXPECT_OK(api.stream_wait(consumer, event, 0));
  EXPECT_OK(api.event_destroy(event));
  EXPECT_OK(api.stream_destroy(producer));
  hold.release();
  EXPECT_EQ(read(address, 1, consumer), std::vector{1});
}

TEST_P(DriverConformance, ManyThreadsFillAStreamPastItsCapacity) {
  constexpr int threads = 8;
  constexpr int launches = 500;
  const Address address = on_device({0});
  Stream stream = new_stream();
  std::vector<std::jthread> launchers(threads);
  for (std::jthread& launcher : launchers) {
    launcher = std::jthread([&] {
      EXPECT_OK(api.context_set(context));
      for (int i = 0; i < launches; ++i) queue_increase(address, 1, stream);
    });
  }
  launchers.clear();
  EXPECT_EQ(read(address, 1, stream), std::vector{threads * launches});
}

}  // namespace
}  // namespace cukiln::driver
