"""A stand-in for a CycleCloud server."""
