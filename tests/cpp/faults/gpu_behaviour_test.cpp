// What the runtime does about two traits of NVIDIA's driver, which the wrapped one mimics: a fault
// ends all work on the device and names no kernel, and nothing cuts a blocking call short.

#include <gtest/gtest.h>

#include <cukiln/cukiln.hpp>

#include "compat/contexts.hpp"
#include "compat/copies.hpp"
#include "compat/event.hpp"
#include "compat/function.hpp"
#include "runtime/embedding.hpp"
#include "runtime/launch_log.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"
#include "wrapped_driver.hpp"

namespace cukiln::faults {
namespace {

constexpr char source[] = R"(
__global__ void first() {}
__global__ void second() {}
__global__ void hold(const volatile int* open) { while (!*open) __nanosleep(1000); }
__global__ void put(int* y) { *y = 7; }
)";

template <class Thrown>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class AsGpu : public testing::Test {
 protected:
  AsGpu() { driver.treat_as_gpu(true); }

  WrappedDriver& driver = WrappedDriver::get();
  const Use use{Device(driver.device())};
  const Module module = compile(source);
};

// Behind the wrapper, a CPU device can pass for a GPU that has a driver of its own.
TEST_F(AsGpu, ACopyToOrFromAnotherDriverGoesThroughTheHostAfterQueuedWork) {
  const Device gpu(device().is_gpu() ? driver.device() : driver.open(/*place=*/9));
  const Device cpu = device("cpu:8");
  for (const auto& [from, to] : {std::pair(gpu, cpu), std::pair(cpu, gpu)}) {
    const Use source(from);
    const Array x = asarray(std::vector{1, 2, 3});
    const auto flag = from.allocate_pinned(sizeof(int));
    const std::atomic_ref open(*new (flag.get()) int(0));
    module["put"].over(0)(x);  // Loading it later could wait for the held stream.
    const Stream busy;
    const std::jthread opener([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      open = 1;
    });
    module["hold"][{1, 1, busy}](Pointer{reinterpret_cast<std::uintptr_t>(flag.get())});
    module["put"][{1, 1, busy}](x);
    const Array moved = x.to_device(to);
    EXPECT_EQ(open, 1);
    EXPECT_EQ(moved.device(), to);
    EXPECT_EQ(moved.to_vector<int>(), (std::vector{7, 2, 3}));
    EXPECT_EQ(x[Slice{.step = -2}].to_device(to).to_vector<int>(), (std::vector{3, 7}));
    EXPECT_THROW(Stream(to).wait(Event()), ArgumentError);
  }
}

class Loss : public AsGpu {
 protected:
  void TearDown() override {
    driver.lose_device(Status::success);
    detail::clean_up(driver.device(), [] { throw KernelFault("so that the next is news again"); });
  }

  std::string report() {
    synchronize();
    driver.lose_device(Status::illegal_address);
    return message_of<KernelFault>([] { synchronize(); });
  }
};

TEST_F(Loss, IsReportedInFullOnceAndBrieflyAfterwards) {
  const Array y = zeros<int>({1});
  const Kernel first = module["first"];
  first[{1, 1}]();
  for (int repeat = 0; repeat < 100; ++repeat) module["second"][{1, 1}]();
  const std::string text = report();
  EXPECT_PRED2(contains, text, "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_PRED2(contains, text, "newest first: second, first");
  EXPECT_PRED2(contains, text, "CUKILN_DEVICE=cpu");

  const std::vector<std::function<void()>> later{
      [] { synchronize(); },         [&] { first[{1, 1}](); }, [&] { y.item<int>(); },
      [] { zeros<int>({1 << 20}); }, [] { compile(source); },  [] { Stream(); }};
  for (const auto& call : later) {
    EXPECT_EQ(message_of<SetupError>(call),
              device().id() +
                  " was lost to an earlier kernel fault. Restart the process to use it again.");
  }
}

TEST_F(Loss, NamesEveryKindOfLaunchEvenIfItsKernelHasGone) {
  const Graph recorded = graph([&] { module["second"][{1, 1}](); });
  const Array x = zeros<float>({1});
  compile("__global__ void dropped() {}")["dropped"].cooperative({1, 1})();
  ops::add_scalar(-x, 1);
  recorded.launch();
  detail::ParameterBlock block;
  compat::Function(module, "first", device()).launch({1, 1}, nullptr, {}, block);
  const std::string text = report();
  std::size_t at = 0;
  for (const char* name : {"first, a graph (second), add_scalar", "negative", "dropped"}) {
    at = text.find(name, at);
    ASSERT_NE(at, std::string::npos) << name << " is not in its place in: " << text;
  }
}

TEST_F(Loss, IsNotUsedUpByDestructorsWhichStayQuiet) {
  std::optional<Array> array = zeros<int>({1});
  std::optional<Stream> stream(std::in_place);
  module["put"][{1, 1, stream}](*array);
  detail::lose_track_of(*array);
  synchronize();
  driver.lose_device(Status::illegal_address);
  testing::internal::CaptureStderr();
  array.reset();
  stream.reset();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_PRED2(contains, message_of<KernelFault>([] { synchronize(); }), "newest first: put");
}

TEST_F(Loss, ReachesPyCudaInItsOwnWords) {
  module["first"][{1, 1}]();
  synchronize();
  driver.lose_device(Status::illegal_address);
  const auto wait = [] { compat::synchronize(device()); };
  const std::string text = message_of<compat::Failure>(wait);
  EXPECT_TRUE(text.starts_with("cuCtxSynchronize failed: an illegal memory access")) << text;
  EXPECT_PRED2(contains, text, "newest first: first");
  EXPECT_PRED2(contains, message_of<compat::Failure>(wait), "Restart the process");
}

TEST_F(Loss, ToABreakdownBlamesNoKernel) {
  driver.lose_device(Status::uncorrectable_ecc);
  EXPECT_PRED2(contains, message_of<SetupError>([] { synchronize(); }), "was lost: ");
}

TEST(LaunchLog, CanBeReadWhileThreadsLaunchAndDropKernels) {
  detail::LaunchLog log;
  const auto launch_and_drop = [&] {
    for (int i = 0; i < 500; ++i) {
      detail::LaunchLog::Subject(log, format("a name too long to lie in a string {}", i))
          .note_launch();
      for (const std::string& name : log.recent_names()) ASSERT_TRUE(name.starts_with("a name"));
    }
  };
  std::thread other(launch_and_drop);
  launch_and_drop();
  other.join();
  EXPECT_TRUE(log.recent_names().at(0).ends_with(" 499"));
}

class Interruption : public AsGpu {
 protected:
  void SetUp() override {
    if (device().is_gpu()) GTEST_SKIP() << "only the CPU driver tells when a call blocks";
    gate = reinterpret_cast<int*>(pinned_.get());
    set_interruption_check([] {
      if (!WrappedDriver::is_in_call) return is_pending.load();
      if (is_pending.exchange(false)) open_gate();  // A GPU would not have asked.
      return false;
    });
  }
  void TearDown() override { set_interruption_check(nullptr); }

  void hold(const std::optional<Stream>& stream = {}) {
    *gate = 0;
    module["hold"][{1, 1, stream}](Pointer{reinterpret_cast<std::uint64_t>(gate)});
  }
  static void open_gate() { std::atomic_ref(*gate).store(1); }

  void expect_interruption(const char* name, const std::function<void()>& wait,
                           const std::optional<Stream>& busy = {}) {
    hold(busy);
    is_pending = true;
    EXPECT_THROW(wait(), detail::Interrupted) << name;
    is_pending = false;
    open_gate();
    synchronize();
  }

  static inline std::atomic<bool> is_pending = false;
  static inline int* gate = nullptr;

 private:
  std::shared_ptr<std::byte> pinned_ = device().allocate_pinned(sizeof(int));
};

TEST_F(Interruption, EndsEveryWait) {
  const Array small = zeros<int>({1}), large = zeros<int>({1 << 17});
  const Stream stream;
  const Event event;
  const compat::Event theirs(device(), 0);
  const Kernel put = module["put"];
  std::vector<int> one(1), many(large.size());
  put[{1, 1}](one);

  expect_interruption("device", [] { synchronize(); }, stream);
  expect_interruption("stream", [&] { stream.synchronize(); }, stream);
  expect_interruption("event", [&] { event.record(), event.synchronize(); });
  expect_interruption("small download", [&] { small.download(one); });
  expect_interruption("large download", [&] { large.download(many); });
  expect_interruption("upload", [&] { large.upload(many); });
  expect_interruption("small host array", [&] { put[{1, 1}](one); });
  expect_interruption("large host array", [&] { put[{1, 1}](many); });
  expect_interruption("PyCUDA's stream", [&] { compat::synchronize(stream); }, stream);
  expect_interruption("PyCUDA's event", [&] { theirs.record(stream), theirs.synchronize(); });
  expect_interruption("PyCUDA's download", [&] {
    compat::download({"copy", current_stream(), Wait::yes}, std::as_writable_bytes(std::span(one)),
                     {small.pointer().address});
  });
}

TEST_F(Interruption, LeavesHostArraysAloneAndLaterDownloadsRight) {
  const Kernel put = module["put"];
  std::vector<int> y{0};
  put[{1, 1}](y);
  y = {0};
  const WrappedDriver::Ledger before = driver.live();
  for (int repeat = 0; repeat < 2; ++repeat) {
    expect_interruption("launch", [&] { put[{1, 1}](y); });
    EXPECT_EQ(y[0], 0);
  }
  put[{1, 1}](y);
  EXPECT_EQ(y[0], 7);
  EXPECT_EQ(driver.live()["pinned memory"], before.at("pinned memory"));
}

TEST_F(Interruption, CostsNothingAfterBriefWorkOrOnOtherThreads) {
  const Array x = zeros<float>({1});
  module["first"][{1, 1}]();
  synchronize();
  const int queries = driver.queries;
  EXPECT_EQ(ops::add_scalar(-x, 1).item<float>(), 1);
  synchronize();
  module["first"][{1, 1}]();
  std::thread([on = device()] { on.synchronize(); }).join();
  EXPECT_EQ(driver.queries, queries);
}

}  // namespace
}  // namespace cukiln::faults
