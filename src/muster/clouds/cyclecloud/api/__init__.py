"""CycleCloud over its REST API."""
