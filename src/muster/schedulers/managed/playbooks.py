"""The planner of each playbook."""

from dataclasses import replace

from muster.plan.context import PlanContext
from muster.plan.model import Phase, Plan
from muster.plan.planner import Playbook
from muster.schedulers.managed import apply
from muster.schedulers.managed.operations import backup, maintain, restore, rotate_key, status


def _reconcile(context: PlanContext) -> Plan:
    """The main job, without building images."""
    whole = apply.plan(context)
    return replace(whole, work=tuple(work for work in whole.work if work.phase is not Phase.IMAGES))


def _restore(context: PlanContext) -> Plan:
    return restore.plan(context) or apply.plan(context)


PLAYBOOKS = {
    "site": Playbook(apply.plan, makes_machines=True),
    "reconcile": Playbook(_reconcile, makes_machines=True),
    "status": Playbook(status.plan),
    "maintain": Playbook(maintain.plan),
    "rotate_key": Playbook(rotate_key.plan),
    "backup": Playbook(backup.plan, controller_only=True),
    "restore": Playbook(_restore),
}
