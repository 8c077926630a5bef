"""Clocks and log rotation."""

from typing import ClassVar

from muster.config.under_jobs import KeyRule
from muster.subject import Planners, Subject
from muster.subjects.upkeep.config import UpkeepKeys


class UpkeepSubject(Subject):
    name = "upkeep"
    cluster_keys = UpkeepKeys
    under_jobs: ClassVar = {KeyRule.SAFE: "keep_time"}

    def planners(self) -> Planners:
        from muster.subjects.upkeep.plan import PLANNER

        return (PLANNER,)
