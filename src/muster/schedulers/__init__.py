"""The kinds of Slurm that a cluster can have: Muster's own, or one that cyclecloud-slurm runs."""
