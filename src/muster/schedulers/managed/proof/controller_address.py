"""A new SlurmctldAddr. With a wrong one nothing reaches the controller, and running sruns give up before a rollback."""

from collections.abc import Iterator

from muster.plan.context import PlanContext
from muster.plan.model import OnController, Stage
from muster.slurm.model import SlurmConfig


def check(context: PlanContext, before: SlurmConfig, after: SlurmConfig) -> Iterator[Stage]:
    address = after.settings.get("SlurmctldAddr")
    # That program may be what brings the address up.
    can_tell = context.live and "SlurmctldPrimaryOnProg" not in after.settings
    if address and can_tell and address != before.settings.get("SlurmctldAddr"):
        port = int(before.settings.get("SlurmctldPort", "6817").partition("-")[0])
        yield OnController(({"op": "check_address", "address": address, "port": port},))
