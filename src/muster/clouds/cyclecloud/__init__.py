"""CycleCloud: cluster templates and node arrays."""
