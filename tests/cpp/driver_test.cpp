// The conformance suite: devices, contexts, modules and launches.

#include <bit>
#include <set>

#include "driver_fixture.hpp"

namespace cukiln::driver {
namespace {

INSTANTIATE_TEST_SUITE_P(, DriverConformance, testing::Values("cpu", "gpu"),
                         [](const auto& instance) { return instance.param; });

TEST_P(DriverConformance, DescribesStatuses) {
  const char* text = nullptr;
  EXPECT_OK(api.error_name(Status::invalid_context, &text));
  EXPECT_STREQ(text, "CUDA_ERROR_INVALID_CONTEXT");
  EXPECT_OK(api.error_text(Status::out_of_memory, &text));
  EXPECT_STREQ(text, "out of memory");
  constexpr int unassigned = 98765;
  EXPECT_EQ(api.error_name(std::bit_cast<Status>(unassigned), &text), Status::invalid_value);
  EXPECT_EQ(text, nullptr);
}

TEST_P(DriverConformance, DescribesItsDevices) {
  int number = 0;
  EXPECT_OK(api.version(&number));
  EXPECT_GE(number, 12040);
  int count = 0;
  EXPECT_OK(api.device_count(&count));
  EXPECT_EQ(api.device_get(&number, count), Status::invalid_device);
  EXPECT_EQ(api.device_get(&number, -1), Status::invalid_device);

  std::array<char, 256> name{};
  EXPECT_OK(api.device_name(name.data(), name.size(), device));
  EXPECT_STRNE(name.data(), "");

  using enum DeviceAttribute;
  EXPECT_EQ(attribute(warp_size), 32);
  EXPECT_EQ(attribute(max_threads_per_block), 1024);
  EXPECT_EQ(attribute(max_block_z), 64);
  EXPECT_EQ(attribute(max_grid_x), INT32_MAX);
  EXPECT_EQ(attribute(max_grid_y), 65535);
  EXPECT_EQ(attribute(max_shared_per_block), 48 * 1024);
}

TEST_P(DriverConformance, ANewThreadHasNoContext) {
  on_another_thread([&] {
    Context current = context;
    EXPECT_OK(api.context_current(&current));
    EXPECT_EQ(current, nullptr);
    Address address = 0;
    Stream stream = nullptr;
    Event event = nullptr;
    Module loaded = nullptr;
    EXPECT_EQ(api.allocate(&address, 1), Status::invalid_context);
    EXPECT_EQ(api.stream_create(&stream, 0), Status::invalid_context);
    EXPECT_EQ(api.event_create(&event, 0), Status::invalid_context);
    EXPECT_EQ(api.module_load(&loaded, test_kernels, 0, nullptr, nullptr), Status::invalid_context);
    EXPECT_EQ(api.context_synchronize(), Status::invalid_context);
    EXPECT_EQ(api.context_pop(&current), Status::invalid_context);
  });
}

TEST_P(DriverConformance, ContextsFormAStack) {
  on_another_thread([&] {
    Context seen = nullptr;
    EXPECT_OK(api.context_retain_primary(&seen, device));
    EXPECT_EQ(seen, context);
    EXPECT_OK(api.context_push(context));
    EXPECT_OK(api.context_push(context));
    EXPECT_OK(api.context_set(context));  // Replaces the top.
    EXPECT_OK(api.context_set(nullptr));  // Removes it.
    seen = nullptr;
    EXPECT_OK(api.context_pop(&seen));
    EXPECT_EQ(seen, context);
    EXPECT_OK(api.context_current(&seen));
    EXPECT_EQ(seen, nullptr);
  });
}

TEST_P(DriverConformance, ListsAModulesKernels) {
  unsigned count = 0;
  EXPECT_OK(api.module_function_count(&count, module));
  std::vector<Function> all(count);
  EXPECT_OK(api.module_functions(all.data(), count, module));
  std::set<std::string> names;
  for (Function each : all) {
    const char* name = "";
    EXPECT_OK(api.function_name(&name, each));
    names.insert(name);
  }
  EXPECT_EQ(names, (std::set<std::string>{"bounded", "gather", "increase", "nothing", "spin",
                                          "uses_shared"}));
  Function absent = nullptr;
  EXPECT_EQ(api.module_function(&absent, module, "absent"), Status::not_found);
}

TEST_P(DriverConformance, GivesParametersTheirAlignedPlaces) {
  std::size_t offset = 0;
  std::size_t size = 0;
  EXPECT_OK(api.function_parameter(increase, 1, &offset, &size));
  EXPECT_EQ(offset, 8U);
  EXPECT_EQ(size, 8U);
  EXPECT_OK(api.function_parameter(increase, 0, &offset, &size));
  EXPECT_EQ(offset, 0U);
  EXPECT_EQ(size, 4U);
  EXPECT_EQ(api.function_parameter(increase, 2, &offset, &size), Status::invalid_value);
}

TEST_P(DriverConformance, EachModuleHasItsOwnVariables) {
  Address first = 0;
  Address second = 0;
  std::size_t bytes = 0;
  EXPECT_OK(api.module_variable(&first, &bytes, module, "counters"));
  EXPECT_OK(api.module_variable(&second, nullptr, load(test_kernels), "counters"));
  EXPECT_EQ(bytes, 12U);
  queue_increase(first, 10, nullptr, 1, 3);
  EXPECT_EQ(read(first, 3), (std::vector{17, 18, 19}));
  EXPECT_EQ(read(second, 3), (std::vector{7, 8, 9}));
  EXPECT_EQ(api.module_variable(&first, &bytes, module, "absent"), Status::not_found);
}

TEST_P(DriverConformance, LogsTheLineOfMalformedPtx) {
  const char* ptx = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k( {\n}\n";
  std::array<char, 1024> log{};
  std::array options{JitOption::error_log, JitOption::error_log_size};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size())};
  Module loaded = nullptr;
  EXPECT_EQ(api.module_load(&loaded, ptx, options.size(), options.data(), values.data()),
            Status::invalid_ptx);
  EXPECT_NE(std::string(log.data()).find('4'), std::string::npos) << log.data();
}

TEST_P(DriverConformance, RunsEveryThreadOfAGridOnce) {
  constexpr unsigned grid = 100;
  constexpr unsigned block = 96;
  const Address out = on_device(std::vector(grid * block, 1));
  queue_increase(out, 2, nullptr, grid, block);
  EXPECT_EQ(read(out, grid * block), std::vector(grid * block, 3));
}

TEST_P(DriverConformance, CopiesParametersInEitherFormAtTheLaunch) {
  struct {
    int amount;
    Address out;
  } buffer{1, on_device({0})};
  std::size_t size = sizeof buffer;
  std::array<void*, 2> parameters{&buffer.amount, &buffer.out};
  std::array<void*, 5> extra{reinterpret_cast<void*>(launch_buffer_pointer), &buffer,
                             reinterpret_cast<void*>(launch_buffer_size), &size, nullptr};
  const auto launch = [&](void** as_parameters, void** as_extra) {
    return api.launch(increase, 1, 1, 1, 1, 1, 1, 0, nullptr, as_parameters, as_extra);
  };
  Hold hold(*this, nullptr);
  EXPECT_OK(launch(parameters.data(), nullptr));
  buffer.amount = 10;
  EXPECT_OK(launch(nullptr, extra.data()));
  buffer.amount = 100;
  EXPECT_EQ(launch(parameters.data(), extra.data()), Status::invalid_value);
  hold.release();
  EXPECT_EQ(read(buffer.out, 1), std::vector{11});
}

TEST_P(DriverConformance, RefusesShapesPastTheLimits) {
  using Extents = std::array<unsigned, 3>;
  const auto launch = [&](Extents grid, Extents block) {
    return api.launch(nothing, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr,
                      nullptr, nullptr);
  };
  EXPECT_EQ(launch({0, 1, 1}, {1, 1, 1}), Status::invalid_value);
  EXPECT_EQ(launch({1, 65536, 1}, {1, 1, 1}), Status::invalid_value);
  EXPECT_EQ(launch({1, 1, 1}, {1, 0, 1}), Status::invalid_value);
  EXPECT_EQ(launch({1, 1, 1}, {1, 1, 65}), Status::invalid_value);
  EXPECT_EQ(launch({1, 1, 1}, {33, 32, 1}), Status::invalid_value);
  EXPECT_OK(launch({1, 65535, 1}, {1, 1, 1}));
  EXPECT_OK(launch({1, 1, 1}, {4, 4, 64}));
}

TEST_P(DriverConformance, HonoursLaunchBounds) {
  Function bounded = function("bounded");
  int most = 0;
  EXPECT_OK(api.function_attribute(&most, FunctionAttribute::max_threads_per_block, bounded));
  EXPECT_EQ(most, 64);
  EXPECT_OK(api.launch(bounded, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
  EXPECT_EQ(api.launch(bounded, 1, 1, 1, 65, 1, 1, 0, nullptr, nullptr, nullptr),
            Status::invalid_value);
}

TEST_P(DriverConformance, ACooperativeGridIsResidentUpToTheOccupancy) {
  ASSERT_NE(attribute(DeviceAttribute::cooperative_launch), 0);
  Function gather = function("gather");
  int each = 0;
  EXPECT_OK(api.function_occupancy(&each, gather, 1, 0));
  const int most = each * attribute(DeviceAttribute::multiprocessors);
  Address arrivals = on_device({0});
  std::array<void*, 1> parameters{&arrivals};
  const auto launch = [&](int blocks) {
    return api.launch_cooperative(gather, blocks, 1, 1, 1, 1, 1, 0, nullptr, parameters.data());
  };
  EXPECT_EQ(launch(most + 1), Status::cooperative_launch_too_large);
  EXPECT_OK(launch(most));
  EXPECT_EQ(read(arrivals, 1), std::vector{most});
}

TEST_P(DriverConformance, OccupancyFallsWithThreadsAndSharedMemory) {
  const auto occupancy = [&](int threads, std::size_t shared_bytes) {
    int blocks = 0;
    EXPECT_OK(api.function_occupancy(&blocks, nothing, threads, shared_bytes));
    EXPECT_GT(blocks, 0);
    return blocks;
  };
  EXPECT_LT(occupancy(1024, 0), occupancy(32, 0));
  EXPECT_LT(occupancy(32, 40'000), occupancy(32, 0));
}

TEST_P(DriverConformance, MoreSharedMemoryNeedsOptingIn) {
  using enum FunctionAttribute;
  Function kernel = function("uses_shared");
  const auto launch = [&](int shared_bytes) {
    return api.launch(kernel, 1, 1, 1, 1, 1, 1, shared_bytes, nullptr, nullptr, nullptr);
  };
  int declared = 0;
  EXPECT_OK(api.function_attribute(&declared, static_shared_bytes, kernel));
  EXPECT_EQ(declared, 1024);
  const int usual = 48 * 1024 - declared;
  const int most = attribute(DeviceAttribute::max_shared_per_block_opt_in) - declared;

  EXPECT_OK(launch(usual));
  EXPECT_EQ(launch(usual + 1), Status::invalid_value);
  EXPECT_EQ(api.function_set(kernel, max_dynamic_shared_bytes, most + 1), Status::invalid_value);
  EXPECT_OK(api.function_set(kernel, max_dynamic_shared_bytes, most));
  EXPECT_OK(launch(most));
  EXPECT_EQ(launch(most + 1), Status::invalid_value);
}

}  // namespace
}  // namespace cukiln::driver
