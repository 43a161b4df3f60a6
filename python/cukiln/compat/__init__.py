"""Stand-ins for other libraries, built on cukiln."""
