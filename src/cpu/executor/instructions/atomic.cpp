// Atomics, reductions and fences (ISA 9.7.13, 8). Each is as strong as the host can make it.

#include <algorithm>
#include <atomic>

#include "cpu/executor/block.hpp"
#include "cpu/executor/coalescing.hpp"
#include "cpu/executor/instructions/families.hpp"
#include "cpu/executor/instructions/float_formats.hpp"
#include "cpu/executor/lanewise.hpp"

namespace cukiln::cpu {
namespace {

/// TSan sees no order in a fence, nor between an update and the fence after a load that read it. It
/// does see order among the updates of one variable, so both make one.
void show_order_to_sanitizer() {
#ifdef CUKILN_THREAD_SANITIZER
  static std::atomic<unsigned> steps;
  ++steps;
#endif
}

/// Replaces each lane's T in memory with `Function{}(old, b, c)`, and gives the old one.
template <class T, class Function, bool is_polling>
void update(Warp& warp, const Op& op, Mask lanes) {
  using Held = std::conditional_t<sizeof(T) < sizeof(U32), U32, T>;
  RegisterFile& registers = warp.registers();
  const Lanes<std::byte*> hosts = locate(warp, op, lanes, sizeof(T), Access::update);
  for (const unsigned lane : LanesOf{lanes}) {
    const auto b = static_cast<T>(registers.get<Held>(op.in[1], lane));
    const auto c = static_cast<T>(registers.get<Held>(op.in[2], lane));
    const std::atomic_ref<T> cell(*reinterpret_cast<T*>(hosts[lane]));
    T old = cell.load(std::memory_order_relaxed);
    if (op.space == Space::shared) {
      // Only one host thread runs a block at a time.
      cell.store(Function{}(old, b, c), std::memory_order_relaxed);
    } else {
      show_order_to_sanitizer();
      while (!cell.compare_exchange_weak(old, Function{}(old, b, c))) {
      }
    }
    registers.set<Held>(op.out[0], lane, old);
  }
  // Adding zero is the traditional way to read a flag.
  if (is_polling || registers.get<Held>(op.in[1], first_lane(lanes)) == 0) warp.note_polling(op);
}

template <class T, bool is_polling = false, class Function>
Handler updating(Function /*function*/) {
  return update<T, Function, is_polling>;
}

template <bool is_polling = false, class Function>
Handler updating_bits(Type type, Function function) {
  if (type.bits == 64) return updating<U64, is_polling>(function);
  return type.bits == 32 ? updating<U32, is_polling>(function) : nullptr;
}

template <class Function>
Handler updating_integers(Type type, Function function) {
  if (!type.is_signed()) return updating_bits(type, function);
  if (type.bits == 64) return updating<S64>(function);
  return type.bits == 32 ? updating<S32>(function) : nullptr;
}

Handler half_addition(Type type) {
  const auto add = []<class T>(T a, T b, T) {
    U32 sums = 0;
    for (unsigned shift = 0; shift < sizeof(T) * 8; shift += 16) {
      const float sum = Float16::widen<float>(a >> shift) + Float16::widen<float>(b >> shift);
      sums |= Float16::narrow(sum, Rounding::nearest) << shift;
    }
    return static_cast<T>(sums);
  };
  return type.is_pair ? updating<U32>(add) : updating<U16>(add);
}

// A GPU adds floats in shared memory as it does in registers. Global memory has adders of its own,
// which flush subnormal floats and pass on a double's NaN as it is.

constexpr auto add_floats = [](float a, float b, float is_shared) {
  return with_gpu_nan(is_shared != 0 ? a + b : flushed(flushed(a) + flushed(b)));
};

constexpr auto add_doubles = [](double a, double b, double is_shared) {
  if (is_shared != 0 || !std::isunordered(a, b)) return with_gpu_nan(a + b, b, a);
  return std::isnan(b) ? b : a;
};

template <class T>
constexpr auto one_if_shared = [](U64 address) -> T { return space_of(address) == Space::shared; };

/// The third operand of those additions.
Value is_shared(Decoder& d, const Address& address, Type type) {
  const Value generic = address.space == Space::generic
                            ? address.base
                            : d.constant(ptx::b64, window_base(address.space));
  return d.apply(
      type == ptx::f32 ? lanewise(one_if_shared<float>) : lanewise(one_if_shared<double>),
      {generic});
}

Handler addition(Type type) {
  if (is_bfloat(type)) return nullptr;  // That needs compute capability 9.0.
  if (type.is_half()) return half_addition(type);
  if (type == ptx::f32) return updating<float>(add_floats);
  if (type == ptx::f64) return updating<double>(add_doubles);
  return updating_bits(type, []<class T>(T a, T b, T) { return a + b; });
}

/// The handler for any operation but `cas` and `exch`, or null.
Handler take_operation(Decoder& d, Type type) {
  if (d.take("add")) return addition(type);
  if (type.is_float()) return nullptr;
  if (d.take("and")) return updating_bits(type, []<class T>(T a, T b, T) { return a & b; });
  if (d.take("or")) return updating_bits(type, []<class T>(T a, T b, T) { return a | b; });
  if (d.take("xor")) return updating_bits(type, []<class T>(T a, T b, T) { return a ^ b; });
  if (d.take("min"))
    return updating_integers(type, [](auto a, auto b, auto) { return std::min(a, b); });
  if (d.take("max"))
    return updating_integers(type, [](auto a, auto b, auto) { return std::max(a, b); });
  if (type != ptx::u32) return nullptr;
  if (d.take("inc")) return updating<U32>([](U32 a, U32 b, U32) { return a >= b ? 0 : a + 1; });
  if (d.take("dec"))
    return updating<U32>([](U32 a, U32 b, U32) { return a == 0 || a > b ? b : a - 1; });
  return nullptr;
}

Handler exchange(Type type) {
  return updating_bits<true>(type, []<class T>(T, T b, T) { return b; });
}

Handler compare_and_swap(Type type) {
  const auto swap = []<class T>(T a, T b, T c) { return a == b ? c : a; };
  return type.bits == 16 ? updating<U16, true>(swap) : updating_bits<true>(type, swap);
}

/// `atom`, and `red`, which has no result.
void decode_atomic(Decoder& d) {
  const std::size_t first = d.opcode() == "atom" ? 1 : 0;
  const Space space = d.take_space();
  const Type type = d.type();
  const bool is_ordered = take_ordering(d);
  d.take("noftz");
  take_cache_hints(d, d.operand_count() - 1);
  const bool swaps = d.take("cas");
  const bool exchanges = d.take("exch");
  const Handler handler = swaps       ? compare_and_swap(type)
                          : exchanges ? exchange(type)
                                      : take_operation(d, type);
  if (handler == nullptr || d.take_any({"v2", "v4", "v8"})) d.refuse();

  const Address address = d.address(d.operand(first), space);
  const Value b = d.read(first + 1, type);
  Value c = swaps ? d.read(first + 2, type) : b;
  if (!swaps && type.is_float() && !type.is_half()) c = is_shared(d, address, type);
  Op& op = emit_access(d, handler, address);
  op.strength = swaps || exchanges || is_ordered ? Strength::signal : Strength::atomic;
  op.in[1] = b.slot;
  op.in[2] = c.slot;
  const Value old = d.result(slot_width(type));
  if (first != 0) d.write(type, old);
}

void fence(Warp& warp, const Op& /*op*/, Mask /*lanes*/) {
  if (SharedChecker* checker = warp.block().checker()) checker->note_fence();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  show_order_to_sanitizer();
}

void decode_fence(Decoder& d) {
  d.take_any({"sc", "gl"});
  if (d.take("proxy")) d.take_one({"alias"});
  take_ordering(d);
  emit_fence(d);
}

constexpr Opcode opcodes[] = {
    {"atom", decode_atomic},
    {"red", decode_atomic},
    {"fence", decode_fence},
    {"membar", decode_fence},
};

}  // namespace

Opcodes atomic_opcodes() { return opcodes; }

bool take_ordering(Decoder& decoder) {
  decoder.take_any({"cta", "gpu", "sys"});
  decoder.take_any({"weak", "relaxed"});
  decoder.take("mmio");
  return decoder.take_any({"acquire", "release", "acq_rel"}).has_value();
}

void emit_fence(Decoder& decoder) { decoder.emit(fence); }

}  // namespace cukiln::cpu
