"""`keep_time:`."""

from muster.config.types import Keys


class UpkeepKeys(Keys):
    keep_time: bool | None = None
    """Install chrony on hosts that have no time service. Default: true, except with `defaults: slurm`."""
