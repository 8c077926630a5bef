"""The main job, without building images."""

from dataclasses import replace

from muster.plan import site
from muster.plan.model import Phase, Plan
from muster.plan.situation import Situation


def plan(situation: Situation) -> Plan:
    whole = site.plan(situation)
    return replace(whole, work=tuple(work for work in whole.work if work.phase is not Phase.IMAGES))
