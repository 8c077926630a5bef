"""Show with real jobs that a change works, and take back one that does not."""
