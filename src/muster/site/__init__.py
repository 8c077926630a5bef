"""The resolved model: clusters, queues, nodes and topology."""
