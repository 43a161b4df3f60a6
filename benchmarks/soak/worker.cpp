#include "worker.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace soak {
namespace {

constexpr std::uint32_t lanes = 32;

// A launch that is lost, repeated or out of order changes the outcome of this recurrence.
constexpr const char* shared_source = R"(
__global__ void start(unsigned* cells, unsigned stride, unsigned seed) {
  cells[threadIdx.x * stride] = seed + threadIdx.x;
}
__global__ void advance(unsigned* cells, unsigned stride, unsigned step) {
  cells[threadIdx.x * stride] = cells[threadIdx.x * stride] * 747796405u + step;
}
__global__ void collect(const unsigned* cells, unsigned stride, unsigned* result) {
  result[threadIdx.x] = cells[threadIdx.x * stride];
})";

void require(bool is_right, const std::string& what) {
  if (!is_right) throw std::runtime_error(what + " gave a wrong result");
}

cukiln::Module compile_adder(const std::string& number, bool as_template) {
  return cukiln::compile("__device__ int addend = " + number + ";\n" +
                         (as_template ? "template <class T>" : "using T = int;") +
                         "__global__ void add(T* x) { *x += addend; }");
}

cukiln::Op define_adder(const std::string& number) {
  return cukiln::Op(
      {.name = "add",
       .source = "__global__ void add(const int* x, int* y) { *y = *x + " + number + "; }",
       .inputs = {{"x", "int32[1]"}},
       .outputs = {{"y", "int32[1]"}},
       .grid = {"1"},
       .block = {"1"}});
}

}  // namespace

cukiln::Module Worker::compile_shared() { return cukiln::compile(shared_source); }

Worker::Worker(const cukiln::Module& shared, unsigned seed, bool leaks)
    : start_(shared["start"]),
      advance_(shared["advance"]),
      collect_(shared["collect"]),
      random_(seed + 1),
      leaks_(leaks) {}

void Worker::launch_batch() {
  constexpr std::uint32_t steps = batch_launches - 2;
  constexpr unsigned octaves = 14;  // From 128 bytes to 2 MiB, past the runtime's small blocks.
  const std::uint32_t least_stride = 1U << (random_() % octaves);
  const std::uint32_t stride = least_stride + random_() % least_stride;
  const std::uint32_t seed = random_();

  const cukiln::Use use(stream_);
  const cukiln::Array result = cukiln::empty<std::uint32_t>({lanes});
  {
    const cukiln::Array cells = cukiln::empty<std::uint32_t>({stride * lanes});
    start_[{1, lanes}](cells, stride, seed);
    for (std::uint32_t step = 0; step < steps / 2; ++step)
      advance_[{1, lanes}](cells, stride, step);

    const cukiln::Event halfway;
    halfway.record();
    const cukiln::Stream second;
    second.wait(halfway);
    const cukiln::Launcher advance = advance_[{1, lanes, second}];
    for (std::uint32_t step = steps / 2; step < steps; ++step) advance(cells, stride, step);
    collect_[{1, lanes, second}](cells, stride, result);
    if (leaks_) leaked_arrays_.push_back(cells);
  }  // The array, the stream and the event go while their work may still be queued.

  std::vector<std::uint32_t> expected(lanes);
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    expected[lane] = seed + lane;
    for (std::uint32_t step = 0; step < steps; ++step) {
      expected[lane] = expected[lane] * 747796405U + step;
    }
  }
  require(result.to_vector<std::uint32_t>() == expected, "a batch of launches");
}

void Worker::compile_and_drop(std::uint32_t number) {
  constexpr int first = 7;
  const std::string text = std::to_string(number);
  const cukiln::Use use(stream_);
  cukiln::Array x = cukiln::asarray(std::array{first});
  if (number % 10 == 9) {
    x = define_adder(text)({x}).at(0);
  } else {
    const bool as_template = number % 10 == 4;
    const cukiln::Module module = compile_adder(text, as_template);
    module[as_template ? "add<int>" : "add"][{1, 1}](x);
    if (leaks_) leaked_modules_.push_back(module);
  }
  require(x.item<int>() == first + std::int64_t{number}, "source " + text);
}

}  // namespace soak
