"""Build a Slurm site from one config.yml, and keep it matching that file."""

__version__ = "0.1.0"
