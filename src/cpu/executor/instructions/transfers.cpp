#include "cpu/executor/instructions/transfers.hpp"

#include <tuple>

#include "cpu/executor/coalescing.hpp"
#include "cpu/executor/simd.hpp"

namespace cukiln::cpu {
namespace {

using U128 = U64 __attribute__((vector_size(16)));
using Pieces = std::tuple<U8, U16, U32, U64, U128>;

/// Moves `count` values of type T for each lane.
template <class T, unsigned count>
struct Mover {
  static constexpr unsigned size = sizeof(T) * count;

  /// A lane's values move in one piece. Look-back scans publish a flag and a value that way.
  using Piece [[gnu::may_alias]] = std::tuple_element_t<std::countr_zero(size), Pieces>;
  using Values = std::array<T, count>;

  static void for_each_lane(Mask lanes, auto visit) {
    if (lanes == all_lanes) {
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < warp_size; ++lane) visit(lane);
    } else {
      for (const unsigned lane : LanesOf{lanes}) visit(lane);
    }
  }

  static std::array<std::byte*, count> words_of(Warp& warp, const Slot* slots) {
    std::array<std::byte*, count> words;
    for (unsigned i = 0; i < count; ++i) words[i] = warp.registers().at(slots[i]);
    return words;
  }

  static void gather(Warp& warp, const Op& op, Mask lanes, auto host_of) {
    const auto words = words_of(warp, op.out.data());
    for_each_lane(lanes, [&](unsigned lane) {
      const Piece piece = *reinterpret_cast<const volatile Piece*>(host_of(lane));
      const auto values = std::bit_cast<Values>(piece);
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
      *reinterpret_cast<volatile Piece*>(host_of(lane)) = std::bit_cast<Piece>(values);
    });
  }

  static void load(Warp& warp, const Op& op, Mask lanes) {
    with_locations(warp, op, lanes, size, Access::read, [&](const auto& hosts) {
      gather(warp, op, lanes, [&](unsigned lane) { return hosts[lane]; });
    });
  }

  static void store(Warp& warp, const Op& op, Mask lanes) {
    with_locations(warp, op, lanes, size, Access::write, [&](const auto& hosts) {
      scatter(warp, op, lanes, [&](unsigned lane) { return hosts[lane]; });
    });
  }

  template <S64 stride>
  static void load_block(Warp& warp, const Op& op, Mask lanes, const std::byte* first) {
    for (unsigned i = 0; i < count; ++i) {
      alignas(64) Lanes<Word<T>> values;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        values[lane] = load_from<T>(first + lane * stride + i * sizeof(T));
      }
      warp.registers().set(op.out[i], lanes, values);
    }
  }

  static void store_block(Warp& warp, const Op& op, std::byte* first) {
    const auto words = words_of(warp, &op.in[1]);
#pragma GCC ivdep
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      for (unsigned i = 0; i < count; ++i) {
        store_to<T>(first + lane * size + i * sizeof(T),
                    load_from<Word<T>>(words[i] + lane * sizeof(Word<T>)));
      }
    }
  }

  static auto stepping(Strided hosts, Mask lanes) {
    return [=](unsigned lane) { return hosts.first + (lane - first_lane(lanes)) * hosts.stride; };
  }

  static void take_general_way(Warp& warp, const Op& op, Mask lanes) {
    warp.registers().spread(op.in[0]);
    op.general(warp, op, lanes);
  }

  static void load_affine(Warp& warp, const Op& op, Mask lanes) {
    const std::optional<Strided> hosts = locate_affine(warp, op, lanes, size, Access::read);
    if (!hosts) return take_general_way(warp, op, lanes);
    if (hosts->stride == 0) return load_block<0>(warp, op, warp.writable(op, lanes), hosts->first);
    if (hosts->stride == size && lanes == all_lanes) {
      return load_block<size>(warp, op, all_lanes, hosts->first);
    }
    gather(warp, op, lanes, stepping(*hosts, lanes));
  }

  static void store_affine(Warp& warp, const Op& op, Mask lanes) {
    const std::optional<Strided> hosts = locate_affine(warp, op, lanes, size, Access::write);
    if (!hosts) return take_general_way(warp, op, lanes);
    if (hosts->stride == size && lanes == all_lanes) return store_block(warp, op, hosts->first);
    scatter(warp, op, lanes, stepping(*hosts, lanes));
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

Transfer loading(ptx::Type type, unsigned elements) {
  const auto make = []<class M>(M) {
    return Transfer{vectorized<&M::load>(), vectorized<&M::load_affine>()};
  };
  if (!type.is_signed() || type.bytes() > 2) return by_size(type, elements, make);
  return type.bytes() == 1 ? by_count<S8>(elements, make) : by_count<S16>(elements, make);
}

Transfer storing(ptx::Type type, unsigned elements) {
  return by_size(type, elements, []<class M>(M) {
    return Transfer{vectorized<&M::store>(), vectorized<&M::store_affine>()};
  });
}

}  // namespace cukiln::cpu
