"""Running a new release of Slurm before its packages are installed."""
