// What two devices of one driver may and may not do with each other's memory and handles.

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

/// The first device's context is current, and the second's only within `on_peer`.
class TwoDevices : public DriverConformance {
 protected:
  void SetUp() override {
    DriverConformance::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    int count = 0;
    EXPECT_OK(api.device_count(&count));
    if (count < 2) GTEST_SKIP() << "needs two GPUs";
    int handle = 0;
    EXPECT_OK(api.device_get(&handle, 1));
    EXPECT_OK(api.context_retain_primary(&peer, handle));
    on_peer([&] {
      EXPECT_OK(api.stream_create(&peers_stream, stream_non_blocking));
      EXPECT_OK(api.allocate(&peers_memory, sizeof(int)));
      EXPECT_OK(api.fill(peers_memory, 0, sizeof(int), peers_stream));
      EXPECT_OK(api.module_load(&peers_module, test_kernels, 0, nullptr, nullptr));
      EXPECT_OK(api.module_function(&peers_increase, peers_module, "increase"));
      EXPECT_OK(api.context_synchronize());
    });
  }

  void TearDown() override {
    if (peer != nullptr) {
      on_peer([&] {
        EXPECT_OK(api.context_synchronize());
        EXPECT_OK(api.module_unload(peers_module));
        EXPECT_OK(api.free(peers_memory));
        EXPECT_OK(api.stream_destroy(peers_stream));
      });
    }
    DriverConformance::TearDown();
  }

  void on_peer(const std::function<void()>& calls) {
    EXPECT_OK(api.context_push(peer));
    calls();
    EXPECT_OK(api.context_pop(nullptr));
  }

  Status increase_with(Function function, Address out, Stream stream) {
    int amount = 5;
    std::array<void*, 2> parameters{&amount, &out};
    return api.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters.data(), nullptr);
  }

  int read_peers() {
    int value = -1;
    on_peer([&] { value = read(peers_memory, 1, peers_stream)[0]; });
    return value;
  }

  Context peer = nullptr;
  Stream peers_stream = nullptr;
  Address peers_memory = 0;
  Module peers_module = nullptr;
  Function peers_increase = nullptr;
};

/// For what would cost a GPU its context, or what NVIDIA's driver leaves undefined.
class TwoCpuDevices : public TwoDevices {};

std::string name_of(const testing::TestParamInfo<std::string>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(, TwoDevices, testing::Values("cpu", "gpu"), name_of);
INSTANTIATE_TEST_SUITE_P(, TwoCpuDevices, testing::Values("cpu"), name_of);

// One GPU is enough for this one.
TEST_P(DriverConformance, APeerCopyWithinAContextIsInStreamOrder) {
  const Address from = on_device({1, 2});
  const Address to = on_device({0, 0, 0});
  Stream stream = new_stream();
  queue_increase(from, 10, stream);
  EXPECT_OK(api.copy_peer(to + sizeof(int), context, from, context, 2 * sizeof(int), stream));
  EXPECT_EQ(read(to, 3, stream), (std::vector{0, 11, 2}));
}

TEST_P(TwoDevices, AnAddressSaysWhichDeviceItIsOn) {
  int ordinal = -1;
  EXPECT_OK(api.pointer_attribute(&ordinal, PointerAttribute::device_ordinal, peers_memory));
  EXPECT_EQ(ordinal, 1);
  EXPECT_OK(api.pointer_attribute(&ordinal, PointerAttribute::device_ordinal, on_device({0})));
  EXPECT_EQ(ordinal, 0);
}

// The calls that an array's copy makes, on memory from a pool.
TEST_P(TwoDevices, APeerCopyIsOrderedByAnEventAndHoldsUpNoHost) {
  Stream stream = new_stream(stream_non_blocking);
  Event copied = new_event(event_disable_timing);
  Address from = 0;
  EXPECT_OK(api.pool_allocate(&from, sizeof(int), new_pool(), stream));
  EXPECT_OK(api.fill_32(from, 30, 1, stream));

  Hold hold(*this, stream);
  queue_increase(from, 7, stream);
  EXPECT_OK(api.copy_peer(peers_memory, peer, from, context, sizeof(int), stream));
  EXPECT_OK(api.event_record(copied, stream));
  EXPECT_OK(api.pool_free(from, stream));
  on_peer([&] {
    EXPECT_OK(api.stream_wait(peers_stream, copied, 0));
    EXPECT_OK(increase_with(peers_increase, peers_memory, peers_stream));
    EXPECT_EQ(api.stream_query(peers_stream), Status::not_ready);
    EXPECT_EQ(api.event_query(copied), Status::not_ready);
    hold.release();
    EXPECT_OK(api.event_synchronize(copied));
  });
  EXPECT_EQ(read_peers(), 42);
}

TEST_P(TwoDevices, APlainCopyFindsTheDevicesByTheAddresses) {
  EXPECT_OK(api.copy(peers_memory, on_device({9}), sizeof(int), nullptr));
  EXPECT_OK(api.stream_synchronize(nullptr));
  EXPECT_EQ(read_peers(), 9);
}

TEST_P(TwoDevices, EachHasItsOwnDefaultStream) {
  const Hold hold(*this, nullptr);
  on_peer([&] {
    EXPECT_OK(increase_with(peers_increase, peers_memory, nullptr));
    EXPECT_OK(api.context_synchronize());
  });
  EXPECT_EQ(api.stream_query(nullptr), Status::not_ready);
}

TEST_P(TwoDevices, PortablePinnedMemoryServesBoth) {
  int* count = pinned(1);
  on_peer([&] {
    EXPECT_OK(increase_with(peers_increase, reinterpret_cast<Address>(count), peers_stream));
    EXPECT_OK(api.upload(peers_memory, count, sizeof(int), peers_stream));
  });
  EXPECT_EQ(read_peers(), 5);
}

TEST_P(TwoDevices, APoolGivesItsOwnDevicesMemoryOnAnyStream) {
  Pool pool = nullptr;
  const PoolProperties properties{.device = 1};
  EXPECT_OK(api.pool_create(&pool, &properties));
  Address address = 0;
  EXPECT_OK(api.pool_allocate(&address, 64, pool, nullptr));
  int ordinal = -1;
  EXPECT_OK(api.pointer_attribute(&ordinal, PointerAttribute::device_ordinal, address));
  EXPECT_EQ(ordinal, 1);
  EXPECT_OK(api.pool_free(address, nullptr));
}

TEST_P(TwoDevices, LaunchesAndEventsTakeNoOtherDevicesHandles) {
  const Address out = on_device({0});
  EXPECT_NE(increase_with(increase, out, peers_stream), Status::success);
  EXPECT_NE(increase_with(peers_increase, out, nullptr), Status::success);
  Event start = new_event();
  EXPECT_EQ(api.event_record(start, peers_stream), Status::invalid_handle);
  EXPECT_OK(api.event_record(start, nullptr));
  EXPECT_OK(api.event_synchronize(start));
  on_peer([&] {
    Event end = nullptr;
    EXPECT_OK(api.event_create(&end, 0));
    EXPECT_OK(api.event_record(end, peers_stream));
    EXPECT_OK(api.event_synchronize(end));
    float milliseconds = 0;
    EXPECT_EQ(api.event_elapsed(&milliseconds, start, end), Status::invalid_handle);
    EXPECT_OK(api.event_destroy(end));
  });
  EXPECT_EQ(read(out, 1)[0], 0);
}

TEST_P(TwoCpuDevices, AKernelFaultsOnTheOthersMemory) {
  queue_increase(peers_memory, 1, nullptr);
  EXPECT_EQ(api.stream_synchronize(nullptr), Status::illegal_address);
  EXPECT_NE(std::string(api.fault_detail()).find("is on cpu:1 while the kernel runs on cpu."),
            std::string::npos)
      << api.fault_detail();
  EXPECT_EQ(read_peers(), 0);
}

TEST_P(TwoCpuDevices, APeerCopyChecksEachEndAgainstItsContext) {
  const Address ours = on_device({1, 2});
  EXPECT_EQ(api.copy_peer(peers_memory, context, ours, peer, 4, nullptr), Status::invalid_value);
  EXPECT_EQ(api.copy_peer(peers_memory, peer, ours, context, 8, nullptr), Status::invalid_value);
  EXPECT_EQ(api.copy_peer(peers_memory, nullptr, ours, context, 4, nullptr),
            Status::invalid_context);
  EXPECT_EQ(api.fill(peers_memory, 1, 4, nullptr), Status::invalid_value);
  EXPECT_EQ(read_peers(), 0);
}

TEST_P(TwoCpuDevices, ARangeIsRegisteredOnceForAll) {
  int value = 1;
  EXPECT_OK(api.host_register(&value, sizeof value, host_alloc_portable));
  on_peer([&] {
    EXPECT_EQ(api.host_register(&value, sizeof value, 0), Status::host_memory_already_registered);
    EXPECT_OK(increase_with(peers_increase, reinterpret_cast<Address>(&value), peers_stream));
  });
  EXPECT_OK(api.host_unregister(&value));  // This waits for the other device too.
  EXPECT_EQ(value, 6);
}

}  // namespace
}  // namespace cukiln::driver
