"""Slurm's formats and version rules."""
