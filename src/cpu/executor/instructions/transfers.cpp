#include "cpu/executor/instructions/transfers.hpp"

#include <tuple>

#include "cpu/executor/coalescing.hpp"
#include "cpu/executor/simd.hpp"

namespace cukiln::cpu {
namespace {

using U128 = U64 __attribute__((vector_size(16)));
using Pieces = std::tuple<U8, U16, U32, U64, U128>;

// These are out of line so that the quick handlers need no stack frame.

template <Handler handler>
[[gnu::noinline]] void pass_to(Warp& warp, const Op& op, Mask lanes) {
  static const Handler compiled = vectorized<handler>();
  compiled(warp, op, lanes);
}

[[gnu::noinline]] void spread_and_pass(Warp& warp, const Op& op, Mask lanes) {
  warp.registers().spread(op.in[0]);
  op.general(warp, op, lanes);
}

/// Moves `count` values of type T for each lane.
template <class T, unsigned count>
struct Mover {
  static constexpr unsigned size = sizeof(T) * count;

  /// A lane's values move in one piece. Look-back scans publish a flag and a value that way.
  using Piece [[gnu::may_alias]] = std::tuple_element_t<std::countr_zero(size), Pieces>;
  using Values = std::array<T, count>;
  using Words = std::array<std::byte*, count>;

  // Another block may be at the same flag. No atomic of 16 bytes is free of locks.

  static Piece read_piece(const std::byte* host) {
    const auto* piece = reinterpret_cast<const volatile Piece*>(host);
    if constexpr (size <= sizeof(U64)) {
      return __atomic_load_n(piece, __ATOMIC_RELAXED);
    } else {
      return *piece;
    }
  }

  static void write_piece(std::byte* host, Piece value) {
    auto* piece = reinterpret_cast<volatile Piece*>(host);
    if constexpr (size <= sizeof(U64)) {
      __atomic_store_n(piece, value, __ATOMIC_RELAXED);
    } else {
      *piece = value;
    }
  }

  static void for_each_lane(Mask lanes, auto visit) {
    if (lanes == all_lanes) {
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < warp_size; ++lane) visit(lane);
    } else {
      for (const unsigned lane : LanesOf{lanes}) visit(lane);
    }
  }

  static Words words_of(Warp& warp, const Slot* slots) {
    Words words;
    for (unsigned i = 0; i < count; ++i) words[i] = warp.registers().at(slots[i]);
    return words;
  }

  static void gather(Warp& warp, const Op& op, Mask lanes, auto host_of) {
    const auto words = words_of(warp, op.out.data());
    for_each_lane(lanes, [&](unsigned lane) {
      const auto values = std::bit_cast<Values>(read_piece(host_of(lane)));
      for (unsigned i = 0; i < count; ++i) {
        store_to<Word<T>>(words[i] + lane * sizeof(Word<T>), values[i]);
      }
    });
  }

  static void scatter(Warp& warp, const Op& op, Mask lanes, auto host_of) {
    const auto words = words_of(warp, &op.in[1]);
    for_each_lane(lanes, [&](unsigned lane) {
      Values values;
      for (unsigned i = 0; i < count; ++i) {
        values[i] = load_from<Word<T>>(words[i] + lane * sizeof(Word<T>));
      }
      write_piece(host_of(lane), std::bit_cast<Piece>(values));
    });
  }

  /// Moves the values of `length` lanes from `lane` on, which lie `stride` bytes apart in memory.
  template <unsigned length, unsigned stride>
  static void load_block(const Words& words, unsigned lane, const std::byte* host) {
    for (unsigned i = 0; i < count; ++i) {
      const T first = load_from<T>(host + i * sizeof(T));
#pragma GCC ivdep
      for (unsigned step = 0; step < length; ++step) {
        store_to<Word<T>>(words[i] + (std::size_t{lane} + step) * sizeof(Word<T>),
                          stride == 0 ? first : load_from<T>(host + step * stride + i * sizeof(T)));
      }
    }
  }

  template <unsigned length>
  static void store_block(const Words& words, unsigned lane, std::byte* host) {
#pragma GCC ivdep
    for (unsigned step = 0; step < length; ++step) {
      for (unsigned i = 0; i < count; ++i) {
        store_to<T>(host + step * size + i * sizeof(T),
                    load_from<Word<T>>(words[i] + (std::size_t{lane} + step) * sizeof(Word<T>)));
      }
    }
  }

  // Each handler tries one pattern, and leaves the rest to a more general one.

  static void load_anywhere(Warp& warp, const Op& op, Mask lanes) {
    with_locations(warp, op, lanes, size, Access::read, [&](const auto& hosts) {
      gather(warp, op, lanes, [&](unsigned lane) { return hosts[lane]; });
    });
  }

  static void store_anywhere(Warp& warp, const Op& op, Mask lanes) {
    with_locations(warp, op, lanes, size, Access::write, [&](const auto& hosts) {
      scatter(warp, op, lanes, [&](unsigned lane) { return hosts[lane]; });
    });
  }

  template <class Offset>
  static void load_segments(Warp& warp, const Op& op, Mask lanes) {
    constexpr unsigned length = Segmented::length;
    Segmented hosts;
    if (lanes != all_lanes || !hosts.locate<Offset, size>(warp, op))
      return pass_to<load_anywhere>(warp, op, lanes);
    const Words words = words_of(warp, op.out.data());
    for (unsigned i = 0; i < hosts.offsets.size(); ++i) {
      hosts.is_dense ? load_block<length, size>(words, i * length, hosts.host + hosts.offsets[i])
                     : load_block<length, 0>(words, i * length, hosts.host + hosts.offsets[i]);
    }
  }

  template <class Offset>
  static void store_segments(Warp& warp, const Op& op, Mask lanes) {
    Segmented hosts;
    if (lanes != all_lanes || !hosts.locate<Offset, size>(warp, op) || !hosts.is_dense) {
      return pass_to<store_anywhere>(warp, op, lanes);
    }
    const Words words = words_of(warp, &op.in[1]);
    for (unsigned i = 0; i < hosts.offsets.size(); ++i) {
      store_block<Segmented::length>(words, i * Segmented::length, hosts.host + hosts.offsets[i]);
    }
  }

  static auto stepping(Strided hosts, Mask lanes) {
    return [=](unsigned lane) { return hosts.first + (lane - first_lane(lanes)) * hosts.stride; };
  }

  static void load_strided(Warp& warp, const Op& op, Mask lanes) {
    const std::optional<Strided> hosts = locate_strided(warp, op, lanes, size);
    if (!hosts) return spread_and_pass(warp, op, lanes);
    if (hosts->stride == 0 && warp.writable(op, lanes) == all_lanes) {
      return load_block<warp_size, 0>(words_of(warp, op.out.data()), 0, hosts->first);
    }
    gather(warp, op, lanes, stepping(*hosts, lanes));
  }

  static void store_strided(Warp& warp, const Op& op, Mask lanes) {
    const std::optional<Strided> hosts = locate_strided(warp, op, lanes, size);
    if (!hosts) return spread_and_pass(warp, op, lanes);
    scatter(warp, op, lanes, stepping(*hosts, lanes));
  }

  static void load_whole(Warp& warp, const Op& op, Mask lanes) {
    if (lanes != all_lanes) return pass_to<load_strided>(warp, op, lanes);
    if (const std::byte* host = locate_whole(warp, op, size, size)) {
      // Later warps will want what follows, which the processor cannot see through the handlers.
      constexpr unsigned ahead = 8 * warp_size * size;
#pragma GCC unroll 8
      for (unsigned byte = 0; byte < warp_size * size; byte += 64) {
        __builtin_prefetch(host + ahead + byte);
      }
      return load_block<warp_size, size>(words_of(warp, op.out.data()), 0, host);
    }
    if (const std::byte* host = locate_whole(warp, op, size, 0)) {
      return load_block<warp_size, 0>(words_of(warp, op.out.data()), 0, host);
    }
    pass_to<load_strided>(warp, op, lanes);
  }

  static void store_whole(Warp& warp, const Op& op, Mask lanes) {
    std::byte* const host = lanes == all_lanes ? locate_whole(warp, op, size, size) : nullptr;
    if (host == nullptr) return pass_to<store_strided>(warp, op, lanes);
    store_block<warp_size>(words_of(warp, &op.in[1]), 0, host);
  }
};

template <class T>
Transfer by_count(unsigned elements, auto make) {
  if constexpr (sizeof(T) < sizeof(U64)) {
    if (elements == 4) return make(Mover<T, 4>{});
  }
  return elements == 2 ? make(Mover<T, 2>{}) : make(Mover<T, 1>{});
}

Transfer by_size(ptx::Type type, unsigned elements, auto make) {
  switch (type.bytes()) {
    case 1: return by_count<U8>(elements, make);
    case 2: return by_count<U16>(elements, make);
    case 4: return by_count<U32>(elements, make);
    default: return by_count<U64>(elements, make);
  }
}

}  // namespace

Transfer loading(Space space, ptx::Type type, unsigned elements) {
  const auto make = [space]<class M>(M) {
    return Transfer{vectorized<&M::load_anywhere>(),
                    has_window(space) ? vectorized<&M::template load_segments<U32>>()
                                      : vectorized<&M::template load_segments<U64>>(),
                    vectorized<&M::load_whole>()};
  };
  if (!type.is_signed() || type.bytes() > 2) return by_size(type, elements, make);
  return type.bytes() == 1 ? by_count<S8>(elements, make) : by_count<S16>(elements, make);
}

Transfer storing(Space space, ptx::Type type, unsigned elements) {
  return by_size(type, elements, [space]<class M>(M) {
    return Transfer{vectorized<&M::store_anywhere>(),
                    has_window(space) ? vectorized<&M::template store_segments<U32>>()
                                      : vectorized<&M::template store_segments<U64>>(),
                    vectorized<&M::store_whole>()};
  });
}

}  // namespace cukiln::cpu
