"""A stand-in for a CycleCloud server, and for a scheduler that cyclecloud-slurm set up."""
