"""Clocks and log rotation."""

from muster.subject import Planners, Subject
from muster.subjects.upkeep.config import UpkeepKeys


class UpkeepSubject(Subject):
    name = "upkeep"
    cluster_keys = UpkeepKeys

    def planners(self) -> Planners:
        from muster.subjects.upkeep.plan import PLANNER

        return (PLANNER,)
