"""The control node's part: what installs the autoscaler, and Slurm's power saving."""
