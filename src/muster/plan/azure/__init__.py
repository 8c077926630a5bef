"""Decisions about Azure: scale sets, sizes and quota, the bootstrap, and what `destroy` removes."""
