#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace cukiln {

/// The value of an environment variable. An empty one counts as unset.
std::optional<std::string> environment(const char* name);

/// Whether CUKILN_CHECK asks for the slow checks. It is read once.
bool wants_checks();

/// How many processors this process may run on.
unsigned usable_processors();

/// The processor's product name.
std::string processor_name();

/// Bytes of memory in the machine.
std::size_t physical_memory();

/// Bytes in the processor's largest cache, or 0 if it does not say.
std::size_t largest_cache();

/// Whether the machine has an NVIDIA GPU, with or without a driver for it.
bool has_nvidia_hardware();

/// From now on, a child made by `fork` sees `in_forked_child()`.
void watch_for_fork();

namespace detail {
inline bool forked = false;  // Written only in a new child, which has one thread.
}

inline bool in_forked_child() { return detail::forked; }

}  // namespace cukiln
