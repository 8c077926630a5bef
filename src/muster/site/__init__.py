"""The resolved model: clusters, queues, nodes, topology and VM sizes."""
