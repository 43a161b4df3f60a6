#pragma once

// A decoded kernel: all that decoding hands to the optimiser, and that to execution.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cpu/executor/executor.hpp"
#include "cpu/executor/op.hpp"
#include "ptx/syntax.hpp"

namespace cukiln::cpu {

// The limits of compute capability 8.0.
inline constexpr U32 max_block_threads = 1024;
inline constexpr U32 max_shared_bytes = 163 * 1024;
inline constexpr U32 max_local_bytes = 512 * 1024;
inline constexpr U32 max_parameter_bytes = 32764;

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
  enum class Varies : U8 { never, by_block, by_warp, by_thread_index, by_lane };

  std::string_view name;
  Varies varies;  ///< Within a launch.
  U32 (*value)(const ThreadPlace& place, unsigned axis);
};

struct SlotInfo {
  enum class Kind : U8 {
    declared,
    temporary,        ///< Carries a value within one instruction.
    frame,            ///< Written behind the optimiser's back, by calls.
    launch_constant,  ///< For each thread, the same in every block.
    block_constant,
  };

  Width width;
  Kind kind;
};

struct SharedVariable {
  std::string name;  ///< Empty for the system's reserved memory.
  U32 size = 0;
  bool is_dynamic = false;  ///< If so, the launch gives its size.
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
    bool spreads = true;  ///< As for an Op.
  };

  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  std::vector<Special> specials;        ///< Once for a launch.
  std::vector<Special> block_specials;  ///< For each block.
  std::vector<Op> prologue;             ///< Computes more launch constants from those.
  std::vector<Value> tracked;           ///< Launch constants that may be affine.
};

struct Program {
  const ptx::Module* module = nullptr;
  U32 kernel = 0;  ///< Indexes `module->functions` and `routines`.

  std::vector<Op> ops;
  std::map<U32, Routine> routines;  ///< For the functions that the kernel can reach.
  std::vector<Interface> call_sites;
  std::vector<std::vector<U32>> jump_tables;

  Presets presets;
  std::vector<SlotInfo> slots;  ///< By number.
  U32 register_bytes = 0;
  U32 access_count = 0;
  Slot frame{};  ///< The local address of each lane's current frame.
  bool blocks_may_communicate = false;
  bool has_thread_state = false;  ///< Beside registers: a stack, or copies in flight.

  std::vector<ParameterSlot> parameters;
  U32 parameter_bytes = 0;
  U32 static_shared_bytes = 0;
  std::vector<SharedVariable> shared_variables;  ///< By window.
};

}  // namespace cukiln::cpu
