#include "cpu/executor/reports/whereabouts.hpp"

#include <algorithm>

#include "cpu/executor/origins.hpp"
#include "cpu/executor/reports/provenance.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::cpu {
namespace {

/// A pointer that the kernel was given, or an allocation that it may have found some other way.
struct Target {
  Landmark allocation;  ///< Empty at 0 for a null pointer.
  U64 pointer = 0;
  std::string name = {};  ///< Empty if the kernel has none for it.
  ptx::Notes::Pointer type = {};
};

std::string describe_length(const Target& target) {
  const U64 bytes = target.allocation.size;
  const auto& [name, element, element_bytes] = target.type;
  if (element_bytes == 0 || bytes % element_bytes != 0) return counted(bytes, "byte");
  const bool has_plural =
      is_one_of(split(element, ' ').back(), "bool char short int long float double");
  return has_plural ? counted(bytes / element_bytes, element)
                    : format("{} x {}", bytes / element_bytes, element);
}

const char* name_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::heap: return "a malloc'd block";
    case MemoryKind::managed: return "a managed allocation";
    case MemoryKind::pinned: return "a pinned allocation";
    case MemoryKind::registered: return "a registered range";
    default: return "an allocation";
  }
}

std::string describe(const Target& target) {
  const Landmark& allocation = target.allocation;
  if (!target.name.empty() && target.pointer == allocation.address) {
    return format("{}, {}", target.name, describe_length(target));
  }
  const std::string text =
      format("{} of {}", name_of(allocation.kind), counted(allocation.size, "byte"));
  return target.name.empty() ? text : format("{} that {} points into", text, target.name);
}

// Past the end, the distance runs to the end of the access, so one float too far is 4 bytes.
std::string describe_position(const Landmark& allocation, U64 address, U64 size) {
  const auto offset = static_cast<S64>(address - allocation.address);
  if (offset < 0) return counted(allocation.address - address, "byte") + " before the start of";
  if (offset + size <= allocation.size) return format("at byte {} of", offset);
  return counted(offset + size - allocation.size, "byte") + " past the end of";
}

std::string describe_state(const Landmark& allocation) {
  if (allocation.is_freed) return ", which has been freed";
  if (!allocation.apart) return "";
  const auto name = [](int device) { return device == 0 ? "cpu" : format("cpu:{}", device); };
  return format(", which is on {0} while the kernel runs on {1}. Launch on {0}, or copy it to {1}",
                name(allocation.apart->owner), name(allocation.apart->kernel));
}

U64 distance(U64 address, const Landmark& allocation) {
  return address - allocation.address < allocation.size
             ? 0
             : std::min(address - allocation.end(), allocation.address - address);
}

class Finder {
 public:
  explicit Finder(const Launch& launch) : launch_(launch), module_(*launch.program.module) {
    const auto noted = launch.notes.kernels.find(module_.functions[launch.program.kernel].name);
    has_notes_ = noted != launch.notes.kernels.end();
    if (has_notes_) pointers_ = noted->second;
  }

  /// Of what the address was computed from, the nearest.
  std::optional<Target> by_provenance(const Backtrace& frames, U64 address) const {
    std::optional<Target> best;
    for (const Root& root : trace_address(frames)) {
      std::optional<Target> target = root.kind == Root::Kind::variable
                                         ? variable(root.index)
                                         : parameter(root.index, root.offset);
      if (target &&
          (!best || distance(address, target->allocation) < distance(address, best->allocation))) {
        best = std::move(target);
      }
    }
    return best;
  }

  std::optional<Target> by_proximity(U64 address) const {
    const std::optional<Landmark> allocation = launch_.memory.nearest(address);
    if (!allocation) return std::nullopt;
    const auto is_it = [&](const std::optional<Target>& target) {
      return target && !target->name.empty() && target->allocation.address == allocation->address;
    };
    for (U32 position = 0; position < launch_.program.parameters.size(); ++position) {
      if (auto target = parameter(position, 0); is_it(target)) return target;
    }
    for (U32 index = 0; index < module_.variables.size(); ++index) {
      if (auto target = variable(index); is_it(target)) return target;
    }
    return Target{*allocation};
  }

 private:
  std::optional<Target> variable(U32 index) const {
    const std::optional<Region>& region = launch_.globals.region(index);
    if (!region) return std::nullopt;
    return Target{{region->address, region->size, region->kind},
                  region->address,
                  format("`{}`", source_name(module_.variables[index].name))};
  }

  std::optional<Target> parameter(U32 position, U64 offset) const {
    const ParameterSlot slot = launch_.program.parameters[position];
    const std::span<const std::byte> all = launch_.parameters;
    if (offset > slot.size || slot.size - offset < sizeof(U64) ||
        all.size() < slot.offset + slot.size)
      return std::nullopt;
    const U64 pointer = load_from<U64>(&all[slot.offset + offset]);
    const auto noted = pointers_.find(position);
    const bool is_noted = noted != pointers_.end();
    const std::optional<Landmark> allocation = launch_.memory.nearest(pointer);
    if (!allocation && (pointer != 0 || !is_noted)) return std::nullopt;

    Target target{allocation.value_or(Landmark{}), pointer};
    if (is_noted) target.type = noted->second;
    if (!target.type.name.empty()) {
      target.name = format("`{}`", target.type.name);
    } else if (is_noted || (!has_notes_ && slot.size == sizeof(U64))) {
      target.name = format("argument {}", position + 1);
    }
    return target;
  }

  const Launch& launch_;
  const ptx::Module& module_;
  bool has_notes_;
  ptx::Notes::Pointers pointers_;
};

}  // namespace

Whereabouts describe_address(const Launch& launch, const Backtrace& frames, U64 address, U64 size) {
  const Finder finder(launch);
  std::optional<Target> target = finder.by_provenance(frames, address);
  if (!target) target = finder.by_proximity(address);
  // A pointer that is null only sometimes still leads back to an allocation.
  constexpr U64 plausible_offset = 1 << 24;
  const U64 from_null = distance(address, Landmark{});
  // Windows can put a program's own memory that low.
  const bool is_null = from_null < plausible_offset &&
                       !(target && distance(address, target->allocation) < from_null);
  if (!target || (is_null && target->allocation.address != 0)) {
    return {format("at address {:#x}, {}", address,
                   is_null ? "through a null pointer" : "which is near no allocation")};
  }
  const Landmark& allocation = target->allocation;
  if (allocation.address == 0) {
    return {format("at address {:#x}, through {}, which is null or empty", address, target->name)};
  }
  return {format("{} {}{}", describe_position(allocation, address, size), describe(*target),
                 describe_state(allocation)),
          allocation.is_freed};
}

}  // namespace cukiln::cpu
