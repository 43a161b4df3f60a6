#include "cpu/executor/call_stack.hpp"

#include <algorithm>

namespace cukiln::cpu {

void CallStack::reset(const Routine& kernel) {
  kernel_ = &kernel;
  memory_.assign(kernel.frame_bytes, garbage);
  calls_.clear();
  saved_registers_.clear();
}

bool CallStack::push(const Routine& callee, const Interface& site, const Op& call,
                     RegisterFile& registers, unsigned lane) {
  const U32 caller_frame = frame();
  const U32 caller_end = memory_.size();
  const U32 callee_frame = align_up(caller_end, callee.frame_alignment);
  const U64 hidden_bytes = calls_.size() * sizeof(Call) + saved_registers_.size() * sizeof(U64);
  if (hidden_bytes + callee_frame + callee.frame_bytes > max_local_bytes) return false;

  // Each function has slots of its own, so only a call to one that is under way saves any.
  const bool is_recursive = std::any_of(calls_.rbegin(), calls_.rend(),
                                        [&](const Call& open) { return open.callee == &callee; });
  if (is_recursive) {
    for (const auto [slot, width] : callee.registers) {
      saved_registers_.push_back(registers.get_bits(slot, width, lane));
    }
  }
  calls_.push_back({&callee, &site, &call, callee_frame, caller_end, is_recursive});
  memory_.resize(callee_frame + callee.frame_bytes, garbage);
  copy(site.parameters, caller_frame, callee.interface.parameters, callee_frame);
  return true;
}

const Op& CallStack::pop(RegisterFile& registers, unsigned lane) {
  const Call call = calls_.back();
  calls_.pop_back();
  copy(call.callee->interface.results, call.frame, call.site->results, frame());
  memory_.resize(call.caller_end);
  if (call.is_recursive) {
    const std::size_t first = saved_registers_.size() - call.callee->registers.size();
    std::size_t next = first;
    for (const auto [slot, width] : call.callee->registers) {
      registers.fill(slot, width, lane_bit[lane], saved_registers_[next++]);
    }
    saved_registers_.resize(first);
  }
  return *call.op;
}

std::optional<U32> CallStack::grow(U64 size, U32 alignment) {
  const U64 start = align_up(memory_.size(), alignment);
  if (size > max_local_bytes || start + size > max_local_bytes) return std::nullopt;
  memory_.resize(start + size, garbage);
  return start;
}

bool CallStack::shrink(U64 end) {
  const Routine& routine = calls_.empty() ? *kernel_ : *calls_.back().callee;
  if (end < frame() + routine.frame_bytes || end > memory_.size()) return false;
  memory_.resize(end);
  return true;
}

// A call through a mistyped pointer passes what both sides have room for.
void CallStack::copy(std::span<const FrameRange> from, U32 from_frame,
                     std::span<const FrameRange> to, U32 to_frame) {
  for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    std::copy_n(memory_.begin() + from_frame + from[i].offset, std::min(from[i].size, to[i].size),
                memory_.begin() + to_frame + to[i].offset);
  }
}

}  // namespace cukiln::cpu
