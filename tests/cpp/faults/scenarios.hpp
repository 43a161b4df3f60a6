#pragma once

// The operations whose driver calls are failed in turn.

#include <gtest/gtest.h>

#include <cukiln/cukiln.hpp>
#include <functional>

#include "compat/allocation.hpp"
#include "compat/contexts.hpp"
#include "compat/event.hpp"
#include "compat/function.hpp"
#include "compat/pool.hpp"
#include "driver/pipeline.hpp"
#include "ops/node.hpp"
#include "runtime/buffer.hpp"
#include "runtime/graph.hpp"
#include "runtime/unloaded.hpp"
#include "wrapped_driver.hpp"

namespace cukiln::faults {

using Ints = std::vector<int>;

/// Does some work and checks the result. Its number is new each time, so no old result passes.
using Operation = std::function<void(int)>;

/// Makes the objects that an operation uses, and that must still work after it has failed.
using Scenario = std::function<Operation()>;
using Scenarios = std::vector<std::pair<const char*, Scenario>>;

inline constexpr char source[] = R"(
__device__ int total;
template <int N> __device__ int own;
__global__ void add(const int* x, int* y, int k) { y[threadIdx.x] = x[threadIdx.x] + k; }
__global__ void read_total(int* y) { *y = total; }
template <int N> __global__ void write_total(int k) { own<N> = N * k; total = own<N>; }
)";

inline Ints four(int value) { return Ints(4, value); }

inline void expect_four(const Array& array, int value) {
  EXPECT_EQ(array.to_vector<int>(), four(value));
}

inline void expect_to_add(const Launcher& add, int k) {
  Ints y(4);
  add(four(1), y, k);
  EXPECT_EQ(y, four(1 + k));
}

/// Unlike `Stream::borrow`, it leaves the device no record of the stream.
inline Stream as_borrowed(const Stream& owned) {
  return Stream(detail::StreamState::make_borrowed(device().state(), owned.handle()));
}

inline Scenario stateless(const Operation& operation) {
  return [=] { return operation; };
}

inline Scenarios module_scenarios() {
  const std::string ptx = detail::compile_image(source, {}, detail::ImageFormat::ptx).code;
  return {
      {"compile", stateless([](int k) { expect_to_add(compile(source)["add"][{1, 4}], k); })},
      {"load", stateless([=](int k) {
         expect_to_add(load(std::as_bytes(std::span(ptx)))["add"][{1, 4}], k);
       })},
      {"template instance",
       [] {
         return [module = compile(source)](int k) {
           module["write_total<3>"][{1, 1}](k);
           EXPECT_EQ(module.variable("total").item<int>(), 3 * k);
         };
       }},
      {"variable",
       [] {
         return [module = compile(source)](int k) {
           module.variable("total").upload(Ints{k});
           Ints y(1);
           module["read_total"][{1, 1}](y);
           EXPECT_EQ(y[0], k);
         };
       }},
      {"much shared memory",
       [] {
         return
             [add = compile(source)["add"]](int k) { expect_to_add(add[{1, 4, {}, 50'000}], k); };
       }},
  };
}

inline Scenarios memory_scenarios(const Kernel& add) {
  return {
      {"allocation", stateless([](int k) {
         expect_four(zeros<int>({4}), 0);
         expect_four(asarray(four(k)), k);
       })},
      {"too much memory", stateless([](int) {
         try {
           empty<std::byte>({std::int64_t{1} << 50});
           ADD_FAILURE();
         } catch (const OutOfMemoryError&) {  // NOLINT(bugprone-empty-catch)
         }
       })},
      {"pinned arguments", stateless([=](int k) {
         const auto memory = device().allocate_pinned(8 * sizeof(int));
         const std::span all(reinterpret_cast<int*>(memory.get()), 8);
         std::ranges::fill(all, 1);
         add[{1, 4}](all.first(4), all.last(4), k);
         EXPECT_EQ(all.back(), 1 + k);
       })},
      {"large host arguments", stateless([=](int k) {
         Ints y(20'000);
         add[{1, 4}](Ints(20'000, 1), y, k);
         EXPECT_EQ(y[3], 1 + k);
       })},
      {"another library's memory",
       [=] {
         return [=, owned = zeros<int>({4}), stream = Stream()](int k) {
           const Array lent(
               std::make_shared<detail::Buffer>(*stream.state(), detail::Buffer::Origin::foreign,
                                                owned.pointer().address, nullptr),
               {4}, dtype_of<int>());
           add[{1, 4}](asarray(four(1)), lent, k);
           expect_four(lent, 1 + k);
         };
       }},
      {"memory that was lent out", stateless([](int k) {
         const Array array = asarray(four(k));
         array.view().buffer->lose_track();
         expect_four(array, k);
       })},
  };
}

inline Scenarios launch_scenarios(const Kernel& add) {
  const auto on_arrays =
      [](const std::function<void(const Array&, const Array&, int)>& work) -> Scenario {
    return [=] {
      return [=, x = asarray(four(1)), y = zeros<int>({4})](int k) {
        work(x, y, k);
        expect_four(y, 1 + k);
      };
    };
  };
  return {
      {"device arrays",
       on_arrays([=](const Array& x, const Array& y, int k) { add[{1, 4}](x, y, k); })},
      {"cooperative",
       on_arrays([=](const Array& x, const Array& y, int k) { add.cooperative({1, 4})(x, y, k); })},
      {"host arrays", stateless([=](int k) { expect_to_add(add[{1, 4}], k); })},
      {"streams and events", on_arrays([=](const Array& x, const Array& y, int k) {
         const Stream first, second;
         const Event start, done;
         const Array between = empty<int>({4});
         start.record(first);
         add[{1, 4, first}](x, between, k);
         done.record(first);
         second.wait(done);
         add[{1, 4, second}](between, y, 0);
         second.synchronize();
         EXPECT_TRUE(done.is_done() && second.is_done());
         EXPECT_GE(done.milliseconds_since(start), 0);
         synchronize();
       })},
      {"a borrowed stream", on_arrays([=, owned = Stream()](const Array& x, const Array& y, int k) {
         const Use use(as_borrowed(owned));
         const Array between = empty<int>({4});
         add[{1, 4}](x, between, k);
         add[{1, 4}](between, y, 0);
       })},
      {"an array that outlives streams",
       [=] {
         const Array x = asarray(four(1)), y = zeros<int>({4});
         const Stream gone, kept, also_gone;
         for (const Stream& stream : {gone, kept, also_gone}) add[{1, 4, stream}](x, y, 0);
         synchronize();
         return [add, x, y, kept](int k) {
           add[{1, 4, Stream()}](x, y, k);
           expect_four(y, 1 + k);
         };
       }},
      {"recording a graph", on_arrays([=](const Array& x, const Array& y, int k) {
         graph([&] {
           const Array between = empty<int>({4});
           add[{1, 4}](x, between, k);
           add[{1, 4}](between, y, 0);
         }).launch();
       })},
      {"abandoning a graph", on_arrays([=](const Array& x, const Array& y, int k) {
         detail::GraphState(device()).begin();
         add[{1, 4}](x, y, k);
       })},
      {"replaying a graph",
       [=] {
         const Array x = zeros<int>({4}), y = zeros<int>({4});
         return [=, recorded = graph([&] { add[{1, 4}](x, y, 1); }), stream = Stream()](int k) {
           x.upload(four(k));
           recorded.launch(stream);
           expect_four(y, k + 1);
         };
       }},
      {"a new thread", stateless([=](int k) {
         const Device ours = device();
         std::exception_ptr thrown;
         std::thread([&] {
           try {
             const Use use(ours);
             expect_to_add(add[{1, 4}], k);
           } catch (const Error&) {
             thrown = std::current_exception();
           }
         }).join();
         if (thrown) std::rethrow_exception(thrown);
       })},
  };
}

inline Scenarios library_scenarios() {
  const Op shift({.name = "shift",
                  .source = "__global__ void shift(const int* x, int* y, int k, int n) {\n"
                            "  if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] + k;\n}",
                  .inputs = {{"x", "int32[n]"}},
                  .outputs = {{"y", "int32[n]"}},
                  .attributes = {{"k", Attribute::Type::integer}}});
  const std::string stored = shift.serialize();
  return {
      {"array operations", stateless([](int k) {
         EXPECT_EQ(sum((asarray(four(1)) + k).copy()).item<std::int64_t>(), 4 * (1 + k));
       })},
      {"operator in an engine",
       [=] {
         return [=, x = asarray(four(1)), y = zeros<int>({4}), owned = Stream()](int k) {
           const auto tensor = [](const Array& array) {
             return std::array{operators::Tensor{
                 {array.dtype(), array.shape()}, array.pointer().address, array.view().place}};
           };
           operators::Node(shift, {{"k", k}}).run(tensor(x), tensor(y), as_borrowed(owned));
           expect_four(y, 1 + k);
         };
       }},
      {"stored operator",
       [=] {
         return [op = Op::deserialize(stored), x = asarray(four(1))](int k) {
           expect_four(op({x}, {{"k", k}}).at(0), 1 + k);
         };
       }},
  };
}

inline Scenarios pycuda_scenarios(const Module& module) {
  using compat::Allocation;
  const auto waiting = [] { return compat::Transfer{"copy", current_stream(), Wait::yes}; };
  const auto read = [=](const Allocation& memory) {
    Ints values(4);
    compat::download(waiting(), std::as_writable_bytes(std::span(values)), {memory.address});
    return values;
  };
  return {
      {"PyCUDA's copies", stateless([=](int k) {
         const auto first = Allocation::on_device(device(), 16);
         const auto second = Allocation::pitched(device(), 16, 1, 4);
         const Ints values = four(k);
         compat::upload(waiting(), {first.address}, std::as_bytes(std::span(values)));
         compat::copy(waiting(), {second.address}, {first.address}, 16);
         const auto on_device = driver::MemoryType::device;
         compat::copy(
             waiting(),
             {.from = {.type = on_device, .device = second.address, .pitch = 16, .height = 1},
              .to = {.type = on_device, .device = first.address, .pitch = 16, .height = 1},
              .width_bytes = 16,
              .height = 1,
              .depth = 1});
         EXPECT_EQ(read(first), values);
       })},
      {"PyCUDA's refusal of a copy", stateless([=](int) {
         const auto memory = Allocation::on_device(device(), 16);
         const compat::Fill too_long{0, 1, std::size_t{1} << 32, {}, 1};
         try {
           compat::fill(waiting(), {memory.address}, too_long);
           ADD_FAILURE();
         } catch (const compat::Failure& failure) {
           if (failure.status != Status::invalid_value) throw;
         }
       })},
      {"PyCUDA's fills",
       [=] {
         const auto memory = std::make_shared<Allocation>(Allocation::on_device(device(), 16));
         return [=](int k) {
           const compat::Transfer queued{"fill", current_stream(), Wait::no};
           for (const unsigned bytes : {1, 2, 4}) {
             compat::fill(queued, {memory->address}, {0, bytes, 4, {}, 1});
             compat::fill(queued, {memory->address}, {bytes == 4 ? k : 0U, bytes, 4, 16, 1});
           }
           EXPECT_EQ(read(*memory), four(k));
         };
       }},
      {"PyCUDA's other memory", stateless([](int) {
         alignas(4096) static std::array<std::byte, 4096> page;
         const auto pinned = Allocation::pinned(device(), 16, 0);
         Allocation::managed(device(), 16, driver::attach_global);
         Allocation::registered(device(), reinterpret_cast<driver::Address>(&page), page.size(), 0);
         constexpr int of_floats = 0x20;
         Allocation::cuda_array(device(), {.width = 4, .format = of_floats, .channels = 1});
         EXPECT_TRUE(compat::is_host_visible(device(), pinned.address));
       })},
      {"PyCUDA's pool",
       [] {
         return [pool = std::make_shared<compat::Pool>(std::nullopt)](int) {
           EXPECT_EQ(pool->usage().active_blocks, 0U);
           const driver::Address first = pool->allocate(device(), 100).address;
           // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
           EXPECT_EQ(pool->reuse(device(), 100).value().address, first);
           pool->free_held();
         };
       }},
      {"PyCUDA's launch", stateless([=](int k) {
         const Stream stream = compat::make_stream(device(), 1);
         const compat::Event start(device(), 0), done(device(), 0);
         Ints y = four(1);
         const auto at = reinterpret_cast<std::uint64_t>(y.data());
         const auto staging = compat::stage(stream, {{at, at + 16, 4, true, true}});
         const Pointer staged{staging->address_of(0)};
         const std::array<detail::Argument, 3> arguments{staged, staged, detail::to_integer(k)};
         compat::Function add(module, "add", device());
         detail::ParameterBlock block;
         add.pack(arguments, {}, [](const std::string& warning) { FAIL() << warning; }, block);
         start.record(stream);
         add.launch({1, 4}, &stream, arguments, block);
         done.record(stream);
         compat::finish(device(), *staging);
         done.synchronize();
         EXPECT_GE(start.milliseconds_until(done), 0);
         EXPECT_EQ(y, four(1 + k));
       })},
      {"PyCUDA's contexts", stateless([](int) {
         const Device ours = device();
         compat::push_context(ours);
         compat::pop_context(ours);
         compat::synchronize(ours);
         EXPECT_EQ(compat::device_attribute(ours, 10), 32);  // The size of a warp.
       })},
  };
}

/// The runtime would choose it only for a GPU with four processors.
inline Scenario pipeline_scenario() {
  static auto* const pipeline = new driver::Pipeline(WrappedDriver::get().table, 2);
  constexpr std::size_t bytes = 4 * driver::Pipeline::chunk_bytes + 1;
  return [array = empty<char>({bytes})] {
    return [=](int k) {
      detail::DeviceState& on = device().state();
      const detail::ContextScope scope(on);
      const auto check = [&](std::optional<Status> status) {
        on.check(status.value_or(Status::out_of_memory), "copying");
      };
      const std::string sent(bytes, static_cast<char>(k));
      std::string received(bytes, static_cast<char>(k + 1));
      const driver::Address address = array.pointer().address;
      check(pipeline->upload({on.context(), nullptr}, address, sent.data(), bytes));
      check(pipeline->download({on.context(), nullptr}, received.data(), address, bytes));
      EXPECT_TRUE(received == sent);
    };
  };
}

}  // namespace cukiln::faults
