#pragma once

// Ctrl-C during a wait for a device.

namespace cukiln::python {

/// Has long waits run Python's signal handlers, and end if one raises.
void handle_signals_in_waits();

/// Makes what that handler raised the pending Python exception. False if there is nothing.
bool raise_interruption();

}  // namespace cukiln::python
