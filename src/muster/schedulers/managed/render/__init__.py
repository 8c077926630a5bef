"""Slurm's configuration, and its files."""
