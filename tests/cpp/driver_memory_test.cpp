// The conformance suite: allocations, copies and pools.

#include <algorithm>
#include <numeric>

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

TEST_P(DriverConformance, AllocationsAreAlignedAndKnowTheirDevice) {
  for (const std::size_t count : {1, 3, 1000}) {
    const Address address = on_device(std::vector(count, 0));
    EXPECT_EQ(address % 256, 0U);
    int ordinal = -1;
    EXPECT_OK(api.pointer_attribute(&ordinal, PointerAttribute::device_ordinal, address + 3));
    EXPECT_EQ(ordinal, 0);
  }
  int pageable = 0;
  EXPECT_EQ(api.pointer_attribute(&pageable, PointerAttribute::device_ordinal,
                                  reinterpret_cast<Address>(&pageable)),
            Status::invalid_value);
}

TEST_P(DriverConformance, PageableMemoryHasNoType) {
  const auto type_of = [&](Address address) {
    PointerAttribute which = PointerAttribute::memory_type;
    int type = -1;
    void* value = &type;
    EXPECT_OK(api.pointer_attributes(1, &which, &value, address));
    return type;
  };
  EXPECT_EQ(type_of(on_device({0})), static_cast<int>(MemoryType::device));
  EXPECT_EQ(type_of(reinterpret_cast<Address>(pinned(1))), static_cast<int>(MemoryType::host));
  EXPECT_EQ(type_of(reinterpret_cast<Address>(this)), 0);
}

TEST_P(DriverConformance, RefusesToAllocateNothingOrTooMuch) {
  std::size_t free = 0;
  std::size_t total = 0;
  EXPECT_OK(api.memory_info(&free, &total));
  EXPECT_LE(free, total);
  Address address = 0;
  EXPECT_EQ(api.allocate(&address, 0), Status::invalid_value);
  EXPECT_EQ(api.allocate(&address, 2 * total), Status::out_of_memory);
}

TEST_P(DriverConformance, SizesHaveSixtyFourBits) {
  constexpr std::size_t bytes = std::size_t{5} << 30;
  std::size_t total = 0;
  EXPECT_OK(api.device_memory(&total, device));
  if (total < bytes + (1 << 30)) GTEST_SKIP() << "needs 6 GiB of memory";
  Address address = 0;
  ASSERT_EQ(api.allocate(&address, bytes), Status::success);
  const Address last = address + bytes - sizeof(int);
  EXPECT_OK(api.fill(last, 0, sizeof(int), nullptr));
  queue_increase(last, 5, nullptr);
  EXPECT_EQ(read(last, 1), std::vector{5});
  EXPECT_OK(api.free(address));
}

TEST_P(DriverConformance, CopiesAndFillsTouchOnlyTheirRange) {
  const Address from = on_device({1, 2, 3, 4});
  const Address to = on_device({5, 6, 7, 8});
  EXPECT_OK(api.copy(to + 4, from + 8, 4, nullptr));
  EXPECT_OK(api.fill(to + 8, 0xFF, 4, nullptr));
  EXPECT_OK(api.copy(to, from, 0, nullptr));
  EXPECT_EQ(read(to, 4), (std::vector{5, 3, -1, 8}));
}

TEST_P(DriverConformance, RefusesRangesPastAnAllocation) {
  std::vector<int> host(2048);
  const Address small = on_device(std::vector(1024, 0));
  const Address large = on_device(host);
  const std::size_t bytes = host.size() * sizeof(int);
  EXPECT_EQ(api.upload(small, host.data(), bytes, nullptr), Status::invalid_value);
  EXPECT_EQ(api.download(host.data(), small, bytes, nullptr), Status::invalid_value);
  EXPECT_EQ(api.copy(small, large, bytes, nullptr), Status::invalid_value);
  EXPECT_EQ(api.copy(large, small, bytes, nullptr), Status::invalid_value);
  EXPECT_EQ(api.fill(small, 0, bytes, nullptr), Status::invalid_value);
}

TEST_P(DriverConformance, APageableUploadHasReadItsSourceOnReturn) {
  for (const std::size_t count : {1, 1 << 20}) {
    std::vector<int> values(count);
    const Address address = on_device(values);
    std::iota(values.begin(), values.end(), 1);
    std::vector<int> source = values;
    EXPECT_OK(api.upload(address, source.data(), count * sizeof(int), nullptr));
    std::fill(source.rbegin(), source.rend(), 0);
    EXPECT_TRUE(read(address, count) == values);
  }
}

TEST_P(DriverConformance, PinnedCopiesWaitTheirTurnWithoutTheCaller) {
  const Address address = on_device({0});
  int* source = pinned(1);
  int* target = pinned(1);
  Hold hold(*this, nullptr);
  EXPECT_OK(api.upload(address, source, sizeof(int), nullptr));
  EXPECT_OK(api.download(target, address, sizeof(int), nullptr));
  *source = 42;
  EXPECT_EQ(*target, 0);
  hold.release();
  EXPECT_OK(api.stream_synchronize(nullptr));
  EXPECT_EQ(*target, 42);
}

TEST_P(DriverConformance, KernelsReachPinnedMemory) {
  int* values = pinned(2);
  values[1] = 5;
  queue_increase(reinterpret_cast<Address>(values), 1, nullptr, 1, 2);
  EXPECT_OK(api.context_synchronize());
  EXPECT_EQ(std::vector(values, values + 2), (std::vector{1, 6}));
}

TEST_P(DriverConformance, PitchedRowsAreAlignedWithinOneRange) {
  Address address = 0;
  std::size_t pitch = 0;
  EXPECT_EQ(api.allocate_pitched(&address, &pitch, 100, 3, 5), Status::invalid_value);
  ASSERT_EQ(api.allocate_pitched(&address, &pitch, 100, 3, 4), Status::success);
  EXPECT_GE(pitch, 100U);
  EXPECT_EQ(pitch % attribute(DeviceAttribute::texture_pitch_alignment), 0U);

  Address base = 0;
  std::size_t bytes = 0;
  EXPECT_OK(api.address_range(&base, nullptr, address + 2 * pitch + 99));
  EXPECT_OK(api.address_range(nullptr, &bytes, address));
  EXPECT_EQ(base, address);
  EXPECT_GE(bytes, 2 * pitch + 100);
  EXPECT_OK(api.free(address));
  EXPECT_EQ(api.address_range(&base, &bytes, reinterpret_cast<Address>(&base)), Status::not_found);
}

TEST_P(DriverConformance, TheHostAndKernelsShareManagedMemory) {
  Address address = 0;
  EXPECT_EQ(api.allocate_managed(&address, 0, attach_global), Status::invalid_value);
  EXPECT_EQ(api.allocate_managed(&address, 8, attach_single), Status::invalid_value);
  ASSERT_EQ(api.allocate_managed(&address, 8, attach_global), Status::success);
  int* values = new (reinterpret_cast<void*>(address)) int[2]{3, 4};
  Stream stream = new_stream();
  EXPECT_NE(api.attach_managed(nullptr, address, 0, attach_single), Status::success);
  EXPECT_NE(api.attach_managed(stream, address, 4, attach_single), Status::success);
  EXPECT_OK(api.attach_managed(stream, address, 0, attach_single));
  queue_increase(address, 10, stream, 1, 2);
  EXPECT_OK(api.stream_synchronize(stream));
  EXPECT_EQ(std::vector(values, values + 2), (std::vector{13, 14}));
  EXPECT_OK(api.free(address));
}

TEST_P(DriverConformance, PinnedMemoryKnowsItsFlagsAndDeviceAddress) {
  constexpr unsigned asked = host_alloc_mapped | host_alloc_write_combined;
  void* pointer = nullptr;
  ASSERT_EQ(api.allocate_host(&pointer, 64, asked), Status::success);
  unsigned flags = 0;
  EXPECT_OK(api.host_flags(&flags, static_cast<char*>(pointer) + 8));
  EXPECT_EQ(flags & asked, asked);
  Address address = 0;
  EXPECT_OK(api.host_device_address(&address, pointer, 0));
  EXPECT_OK(api.fill_32(address, 7, 1, nullptr));
  EXPECT_OK(api.context_synchronize());
  EXPECT_EQ(*static_cast<int*>(pointer), 7);
  EXPECT_EQ(api.host_device_address(&address, pointer, 1), Status::invalid_value);
  EXPECT_OK(api.free_host(pointer));

  EXPECT_EQ(api.host_flags(&flags, &flags), Status::invalid_value);
  EXPECT_EQ(api.host_device_address(&address, &flags, 0), Status::invalid_value);
}

TEST_P(DriverConformance, RegisteredMemoryActsAsPinnedUntilUnregistered) {
  const Address source = on_device({42});
  std::vector values(4096, 1);
  ASSERT_EQ(api.host_register(values.data(), values.size() * sizeof(int), host_alloc_mapped),
            Status::success);
  EXPECT_EQ(api.host_register(&values[1024], 4096, 0), Status::host_memory_already_registered);
  Address address = 0;
  EXPECT_OK(api.host_device_address(&address, values.data(), 0));

  Hold hold(*this, nullptr);
  EXPECT_OK(api.download(values.data(), source, sizeof(int), nullptr));
  queue_increase(address, 1, nullptr, 1, 2);
  EXPECT_EQ(values[0], 1);
  hold.release();
  EXPECT_OK(api.context_synchronize());
  EXPECT_EQ(std::vector(&values[0], &values[3]), (std::vector{43, 2, 1}));

  EXPECT_OK(api.host_unregister(values.data()));
  EXPECT_EQ(api.host_unregister(values.data()), Status::host_memory_not_registered);
}

TEST_P(DriverConformance, PooledMemoryIsFreedInStreamOrder) {
  Pool pool = new_pool();
  std::uint64_t threshold = UINT64_MAX;
  EXPECT_OK(api.pool_set(pool, PoolAttribute::release_threshold, &threshold));
  Stream stream = new_stream();
  int* result = pinned(1);
  Address address = 0;
  EXPECT_OK(api.pool_allocate(&address, sizeof(int), pool, stream));
  EXPECT_OK(api.fill(address, 0, sizeof(int), stream));

  Hold hold(*this, stream);
  queue_increase(address, 3, stream);
  EXPECT_OK(api.download(result, address, sizeof(int), stream));
  EXPECT_OK(api.pool_free(address, stream));
  hold.release();
  EXPECT_OK(api.stream_synchronize(stream));
  EXPECT_EQ(*result, 3);
  EXPECT_OK(api.pool_trim(pool, 0));
}

}  // namespace
}  // namespace cukiln::driver
