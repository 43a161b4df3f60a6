// Threads share each kind of object, from its first use on. These matter most under TSan.

#include <gtest/gtest.h>

#include <barrier>
#include <cukiln/cukiln.hpp>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Ints = std::vector<int>;

constexpr int thread_count = 8;

constexpr const char* source = R"(
  __device__ int step = 3;
  __global__ void count(int* total) { atomicAdd(total, 1); }
  template <class T> __global__ void advance(T* x) { x[threadIdx.x] += step; }

  // Each block passes a plain value to the next, behind a fence and a flag.
  __global__ void relay(int* values, volatile int* flags) {
    const int i = blockIdx.x;
    if (i > 0) while (flags[i - 1] == 0) {}
    __threadfence();
    values[i] = i > 0 ? values[i - 1] + 2 : 1;
    __threadfence();
    flags[i] = 1;
  }
)";

class Threads : public testing::Test {
 protected:
  /// Starts them together, each with a stream of its own.
  void in_each_thread(const std::function<void(int index)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int index = 0; index < thread_count; ++index) {
      threads.emplace_back([&, index] {
        const cukiln::Use use{cukiln::Stream()};
        meeting.arrive_and_wait();
        work(index);
      });
    }
  }

  cukiln::Module module = cukiln::compile(source);
  std::barrier<> meeting{thread_count};
};

TEST_F(Threads, ShareALauncherAnArrayAndAStream) {
  const cukiln::Array total = cukiln::zeros<int>({1});
  const cukiln::Launcher on_own_stream = module["count"][{4, 32}];
  const cukiln::Launcher on_one_stream = module["count"][{4, 32, cukiln::Stream()}];
  in_each_thread([&](int) {
    for (int i = 0; i < 10; ++i) {
      on_own_stream(total);
      on_one_stream(total);
    }
  });
  EXPECT_EQ(total.item<int>(), thread_count * 20 * 4 * 32);
}

TEST_F(Threads, InstantiateOneTemplateAndReadOneVariable) {
  in_each_thread([&](int index) {
    Ints x{index};
    module["advance<int>"][{1, 1}](x);
    EXPECT_EQ(x[0], index + 3);
    meeting.arrive_and_wait();  // An instance's launch counts as a write to its variables.
    EXPECT_EQ(module.variable("step").item<int>(), 3);
  });
}

TEST_F(Threads, CompileAndDropModules) {
  in_each_thread([](int index) {
    const int value = index % 2;  // So some write and read one entry of the cache.
    Ints x(1);
    cukiln::compile("__global__ void set(int* x) { *x = " + std::to_string(value) +
                    " + 1; }")["set"][{1, 1}](x);
    EXPECT_EQ(x[0], value + 1);
  });
}

TEST_F(Threads, ShareGeneratedKernelsAndOperators) {
  const cukiln::Op twice = cukiln::Op::elementwise(
      {.name = "twice", .expression = "2 * x", .dtypes = {cukiln::dtype_of<std::int64_t>()}});
  constexpr int size = 10'000;  // Several blocks, which look back at each other.
  const cukiln::Array ones = cukiln::asarray(std::vector<std::int64_t>(size, 1));
  in_each_thread([&](int) {
    const cukiln::Array even = cukiln::cumsum(twice({ones}).at(0));
    EXPECT_EQ(cukiln::sum(even).item<std::int64_t>(), size * (size + 1));
  });
}

TEST_F(Threads, HandOverArraysWithEventsAndDropThem) {
  std::vector<std::optional<cukiln::Array>> totals(thread_count);
  const std::vector<cukiln::Event> counted(thread_count);
  in_each_thread([&](int index) {
    totals[index] = cukiln::asarray(Ints{index});
    module["count"][{2, 32}](*totals[index]);
    counted[index].record();
    meeting.arrive_and_wait();

    const int giver = (index + 1) % thread_count;
    const cukiln::Array total = *std::exchange(totals[giver], std::nullopt);
    cukiln::current_stream().wait(counted[giver]);
    module["count"][{1, 1}](total);
    EXPECT_EQ(total.item<int>(), giver + 65);
    module["count"][{2, 32}](total);  // It is dropped with this still queued.
  });
  cukiln::synchronize();
}

TEST_F(Threads, RecordGraphsAndReplayOne) {
  const cukiln::Kernel count = module["count"];
  const cukiln::Array total = cukiln::zeros<int>({1});
  const cukiln::Graph shared = cukiln::graph([&] { count[{1, 1}](total); });
  in_each_thread([&](int) {
    const cukiln::Array own_total = cukiln::zeros<int>({1});
    const cukiln::Graph own = cukiln::graph([&] { count[{1, 2}](own_total); });
    for (int i = 0; i < 5; ++i) {
      own.launch();
      shared.launch();
    }
    EXPECT_EQ(own_total.item<int>(), 10);
  });
  EXPECT_EQ(total.item<int>(), thread_count * 5);
}

TEST_F(Threads, BlocksAreOrderedByFences) {
  constexpr int blocks = 16;
  in_each_thread([&](int) {
    const cukiln::Array values = cukiln::empty<int>({blocks});
    module["relay"][{blocks, 1}](values, cukiln::zeros<int>({blocks}));
    EXPECT_EQ(values.to_vector<int>().back(), 2 * blocks - 1);
  });
}

}  // namespace
