"""Moving Slurm to another release."""
