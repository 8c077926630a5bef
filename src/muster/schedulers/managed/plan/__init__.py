"""How a running Slurm gets to the declared configuration without hurting a job."""
