// The runtime pipelines copies only for a GPU, so this is where the CPU device runs that code.

#include "driver/pipeline.hpp"

#include <numeric>

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

constexpr std::size_t ints_in_chunk = Pipeline::chunk_bytes / sizeof(int);

Pipeline& pipeline_of(const std::string& driver) {
  constexpr unsigned threads = 5;
  static auto* const on_cpu = new Pipeline(cpu::table(), threads);
  if (driver == "cpu") return *on_cpu;
  static auto* const on_gpu = new Pipeline(*nvidia().table, threads);
  return *on_gpu;
}

std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_P(DriverConformance, ThePipelineMovesEveryByteAndNoOther) {
  Pipeline& pipeline = pipeline_of(GetParam());
  const Pipeline::Route route{context, new_stream()};
  for (const std::size_t count : {std::size_t{1}, ints_in_chunk, 21 * ints_in_chunk + 3}) {
    const Address address = on_device(std::vector(count + 1, -1));
    std::vector<int> values = counting(count);
    EXPECT_EQ(pipeline.upload(route, address, values.data(), count * 4), Status::success);
    values.push_back(-1);
    EXPECT_TRUE(read(address, count + 1) == values);

    std::vector back(count + 1, -2);
    EXPECT_EQ(pipeline.download(route, back.data(), address, count * 4), Status::success);
    values.back() = -2;
    EXPECT_TRUE(back == values);
  }
}

TEST_P(DriverConformance, ThePipelineFollowsItsStreamAndLeavesOthersFree) {
  Pipeline& pipeline = pipeline_of(GetParam());
  const std::size_t count = 6 * ints_in_chunk;
  const Address late = on_device(counting(count));
  const Address early = on_device(counting(count, 5));
  const Pipeline::Route held{context, new_stream()};
  const Pipeline::Route free{context, new_stream()};
  std::vector<int> from_late(count);
  std::vector<int> from_early(count);
  EXPECT_EQ(pipeline.download(free, from_early.data(), late, 4), Status::success);  // It pins.

  Hold hold(*this, held.stream);
  queue_increase(late, 100, held.stream, count / 256, 256);
  std::thread waiting([&] {
    EXPECT_OK(api.context_set(context));
    EXPECT_EQ(pipeline.download(held, from_late.data(), late, count * 4), Status::success);
  });
  EXPECT_EQ(pipeline.download(free, from_early.data(), early, count * 4), Status::success);
  hold.release();
  waiting.join();
  EXPECT_TRUE(from_early == counting(count, 5));
  EXPECT_TRUE(from_late == counting(count, 100));
}

TEST_P(DriverConformance, ThePipelineSurvivesAFailedCopy) {
  Pipeline& pipeline = pipeline_of(GetParam());
  const Pipeline::Route route{context, nullptr};
  std::vector<int> values = counting(9 * ints_in_chunk);
  const std::size_t bytes = values.size() * 4;
  constexpr Address nowhere = 0x1000;
  EXPECT_EQ(pipeline.upload(route, nowhere, values.data(), bytes), Status::invalid_value);
  EXPECT_EQ(pipeline.download(route, values.data(), nowhere, bytes), Status::invalid_value);
  EXPECT_TRUE(values == counting(values.size()));

  const Address address = on_device(std::vector(values.size(), 0));
  EXPECT_EQ(pipeline.upload(route, address, values.data(), bytes), Status::success);
  EXPECT_TRUE(read(address, values.size()) == values);
}

}  // namespace
}  // namespace cukiln::driver
