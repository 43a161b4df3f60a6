#pragma once

// A decoded kernel: all that decoding hands to execution.

#include <optional>
#include <string>
#include <vector>

#include "cpu/executor/addresses.hpp"
#include "cpu/executor/executor.hpp"
#include "cpu/executor/lanes.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::cpu {

// The limits of compute capability 8.0.
inline constexpr U32 max_block_threads = 1024;
inline constexpr U32 max_shared_bytes = 163 * 1024;
inline constexpr U32 max_local_bytes = 512 * 1024;
inline constexpr U32 max_parameter_bytes = 32764;

class Warp;
struct Op;

/// Carries out an op for some lanes, of which there is at least one. It writes to no others.
using Handler = void (*)(Warp& warp, const Op& op, Mask lanes);

/// What an op does to the program counters of its lanes.
enum class Flow : U8 {
  next,        ///< The handler runs, and they go on.
  branch,      ///< They go to `immediate`.
  jump,        ///< The handler sends each on its own way.
  collective,  ///< They wait for the lanes in the mask `in[0]`; the handler then runs for all.
  exit,
};

/// One step for a warp. An instruction decodes to one or a few.
struct Op {
  Handler handler = nullptr;
  U64 immediate = 0;
  std::array<Slot, 4> out{};
  std::array<Slot, 5> in{};
  Slot guard{};
  Mask guard_flip = 0;  ///< All ones for `@!p`.
  Flow flow = Flow::next;
  Space space = Space::generic;
  U8 elements = 1;  ///< Of a vector access.
};

struct Value {
  Slot slot{};
  Width width = Width::bits32;
};

struct FrameRange {
  U32 offset = 0;
  U32 size = 0;
};

/// Where a call's arguments and results lie in the frame of one side.
struct Interface {
  std::vector<FrameRange> results;
  std::vector<FrameRange> parameters;
};

/// A decoded function.
struct Routine {
  U32 entry = 0;
  U32 frame_bytes = 0;
  U32 frame_alignment = 1;
  Interface interface;
  std::vector<Value> registers;  ///< What a recursive call has to save.
};

/// Where a thread is in a launch.
struct ThreadPlace {
  const LaunchShape& shape;
  std::array<U32, 3> block;
  U32 thread;  ///< Counted through the block, x fastest.

  std::array<U32, 3> thread_index() const {
    const auto [x, y, z] = shape.block;
    return {thread % x, thread / x % y, thread / (x * y)};
  }
};

struct SpecialRegister {
  std::string_view name;
  U32 (*value)(const ThreadPlace& place, unsigned axis);
  bool names_block = false;  ///< If not, each block of a launch sees the same values.
};

/// The slots that ops read and never write, filled before a block starts.
struct Presets {
  struct Constant {
    Value value;
    U64 bits;
  };
  struct Parameter {
    Value value;
    U32 offset;
  };
  struct Special {
    Slot slot;
    const SpecialRegister* source;
    unsigned axis;
  };

  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  std::vector<Special> specials;
};

struct Program {
  const ptx::Module* module = nullptr;
  U32 kernel = 0;  ///< Indexes `module->functions` and `routines`.

  std::vector<Op> ops;
  std::vector<const ptx::Instruction*> origins;  ///< For each op; null if it has none.
  std::vector<std::optional<Routine>> routines;  ///< For the functions that the kernel can reach.
  std::vector<Interface> call_sites;
  std::vector<std::vector<U32>> jump_tables;

  Presets presets;
  U32 register_bytes = 0;
  Slot frame{};  ///< The local address of each lane's current frame.

  std::vector<ParameterSlot> parameters;
  U32 parameter_bytes = 0;
  U32 static_shared_bytes = 0;
  U32 dynamic_shared_offset = 0;
};

}  // namespace cukiln::cpu
