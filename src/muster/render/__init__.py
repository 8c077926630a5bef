"""Site to files and per-host desired state. Pure."""
