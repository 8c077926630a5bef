"""What a controller keeps of past runs, and its backups."""
