"""Azure with no CycleCloud: scale sets, galleries, and the bootstrap of a whole cluster."""
