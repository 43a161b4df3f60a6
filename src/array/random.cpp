#include "cukiln/random.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>

#include "array/promotion.hpp"
#include "array/queue.hpp"
#include "cukiln/error.hpp"
#include "runtime/array.hpp"
#include "runtime/buffer.hpp"
#include "runtime/current.hpp"
#include "runtime/graph.hpp"
#include "support/format.hpp"
#include "support/rounding.hpp"

namespace cukiln::random {

using namespace detail;

namespace {

enum class Distribution : std::uint32_t { uniform, normal, integers };

constexpr std::array names{"uniform", "normal", "integers"};
constexpr DType uint64 = dtype_of<std::uint64_t>();

const Routine& routine_for(Distribution distribution, DType dtype, DType worked) {
  const auto index = static_cast<std::uint32_t>(distribution);
  return built_in({index, key_of(dtype)}, [&] {
    Routine routine{names[index],
                    "#include \"cukiln/array/random.cuh\"\nusing namespace cukiln;\n"};
    routine.add(Parameter::of(Role::input, uint64), "seed");
    routine.add({Role::pointer, "const uint64*"}, "call");
    routine.add(Parameter::of(Role::input, uint64), "elsewhere");
    routine.add(Parameter::of(Role::input, worked), "a");
    routine.add(Parameter::of(Role::input, worked), "b");
    routine.add({Role::pointer, dtype.name() + "*"}, "out");
    routine.add({Role::counter}, "i");
    routine.add(Parameter::of(Role::input, dtype_of<std::int64_t>()), "size");
    routine.body =
        format("  {}(start_draw(seed, *call + elsewhere, i), a, b, out, i, size);", names[index]);
    return routine;
  });
}

void require_floats(const char* name, DType dtype) {
  require_number(name, dtype);
  if (category(dtype) != 2) fail<ArgumentError>("{} gives floats, and not {}", name, dtype.name());
}

/// A zero that no graph records the making of, since each replay would make it again.
Array new_count(DeviceState& device) {
  const ContextScope scope(device);
  StreamState& stream = *device.default_stream();
  Array count(std::make_shared<Buffer>(stream, uint64.size), {}, uint64);
  device.check(device.api.fill(count.view().address, 0, uint64.size, stream.handle),
               "starting a random generator");
  return count;
}

}  // namespace

struct Generator::State {
  /// The calls on one device. Those on the others are added by the host, so no device waits.
  struct Count {
    Array on_device;  ///< So that replaying a graph advances it.
    std::uint64_t on_host = 0;
  };

  std::uint64_t seed;
  std::mutex mutex = {};
  std::map<DeviceState*, Count> counts = {};
  std::uint64_t all_calls = 0;
  DeviceState* recorded_on = nullptr;  ///< Only it can count the replays, so it draws for all.

  Array draw(Distribution distribution, const Scalar& a, const Scalar& b, Shape shape,
             DType dtype) {
    const Device wanted = device();
    const bool is_recorded = current_recording() != nullptr;
    std::unique_lock lock(mutex);
    DeviceState& source = recorded_on != nullptr ? *recorded_on : wanted.state();
    if (is_recorded && &source != &wanted.state()) {
      fail<LaunchError>(
          "the random generator is part of a graph on {0}, so one on {1} cannot record it. Make "
          "another generator for {1}.",
          source.id, wanted.id());
    }
    const Array result = draw_on(source, distribution, a, b, std::move(shape), dtype);
    if (is_recorded) recorded_on = &source;
    lock.unlock();
    return result.to_device(wanted);
  }

  Array draw_on(DeviceState& device, Distribution distribution, const Scalar& a, const Scalar& b,
                Shape shape, DType dtype) {
    const bool is_whole = distribution == Distribution::integers;
    const DType worked = is_whole ? uint64 : working_type(dtype);
    Array result = allocate_array(device, std::move(shape), dtype);
    const auto size = static_cast<std::int64_t>(result.size());

    if (!counts.contains(&device)) counts.emplace(&device, Count{new_count(device)});
    auto& [calls, calls_here] = counts.at(&device);
    const std::uint64_t elsewhere = all_calls - calls_here;
    {
      const ContextScope scope(device);
      calls.view().buffer->follow_on(current_stream_on(device));
    }
    run_elementwise(routine_for(distribution, dtype, worked),
                    {{.value = &seed},
                     {&calls},
                     {.value = &elsewhere},
                     {.value = &a},
                     {.value = &b},
                     {&result},
                     {},
                     {.value = &size}},
                    {divide_up(size, is_whole ? 1 : 16 / worked.size)});
    calls += 1;
    ++calls_here;
    ++all_calls;
    return result;
  }

  Array draw_floats(Distribution distribution, double a, double b, Shape shape, DType dtype) {
    const auto scalar = [&](double x) {
      return to_scalar("random", Operand(x).number, working_type(dtype));
    };
    return draw(distribution, scalar(a), scalar(b), std::move(shape), dtype);
  }
};

Generator::Generator(std::uint64_t seed) {
  refuse_if_recording("a new random generator");  // Replays would not start it again.
  state_.reset(new State{seed});
}

Array Generator::uniform(double low, double high, Shape shape, DType dtype) const {
  require_floats("uniform", dtype);
  if (!(low <= high) || !std::isfinite(high - low)) {
    fail<ArgumentError>("uniform: {} to {} is not a finite range", low, high);
  }
  const double reach = std::max(std::abs(low), std::abs(high));
  constexpr double largest_half = 65504;
  if ((dtype == float16 && reach > largest_half) ||
      (dtype.size < sizeof(double) &&
       std::max(reach, high - low) > std::numeric_limits<float>::max())) {
    fail<ArgumentError>("uniform: the range {} to {} does not fit in {}", low, high, dtype.name());
  }
  return state_->draw_floats(Distribution::uniform, low, high, std::move(shape), dtype);
}

Array Generator::normal(double mean, double deviation, Shape shape, DType dtype) const {
  require_floats("normal", dtype);
  if (deviation < 0) fail<ArgumentError>("normal: the scale is negative, {}", deviation);
  return state_->draw_floats(Distribution::normal, mean, deviation, std::move(shape), dtype);
}

Array Generator::integers(const Operand& low, const Operand& high, Shape shape, DType dtype) const {
  require_number("integers", dtype);
  if (category(dtype) > 1) fail<ArgumentError>("integers gives integers, and not {}", dtype.name());
  const auto whole = [](const Operand& bound) {
    if (bound.array != nullptr || category(dtype_of_operand(bound)) > 1) {
      throw ArgumentError("integers: low and high must be integers");
    }
    return std::bit_cast<__int128>(to_scalar("integers", bound.number, {DType::Kind::integer, 16}));
  };
  const __int128 from = whole(low);
  const __int128 to = whole(high);
  const int bits = dtype.kind == DType::Kind::boolean ? 1 : 8 * static_cast<int>(dtype.size);
  const __int128 least = dtype.kind == DType::Kind::integer ? -(__int128{1} << (bits - 1)) : 0;
  if (from >= to) throw ArgumentError("integers: low must be less than high");
  if (from < least || to > least + (__int128{1} << bits)) {
    fail<ArgumentError>("integers: the range does not fit in {}", dtype.name());
  }
  return state_->draw(Distribution::integers, std::bit_cast<Scalar>(from),
                      std::bit_cast<Scalar>(to - from), std::move(shape), dtype);
}

}  // namespace cukiln::random
