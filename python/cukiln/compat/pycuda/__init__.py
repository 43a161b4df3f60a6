"""PyCUDA's interface, on cukiln."""
