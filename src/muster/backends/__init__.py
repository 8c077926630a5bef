"""The clouds behind cloud queues."""
