"""What a planner says: steps for the admin to read, and the stages that carry them out."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from enum import IntEnum, auto
from typing import Any, Concatenate, ParamSpec, Self

from muster.plan.local import LocalContext
from muster.render.resources import RoleState

P = ParamSpec("P")
Operation = Mapping[str, Any]
"""`op` names a method in module_utils/operations.py, and the other keys are its arguments."""

NO_ROLE = ""
TEST_JOB = "test-job"
"""The action of a step that the result tells of under `proof`, and not among the changes."""
ALWAYS = ("always",)
"""The tags of work that --tags never leaves out."""


class Phase(IntEnum):
    """A round carries out the first phase that has work. Then the site is observed and planned again."""

    FOUNDATION = auto()
    HOSTS = auto()
    BEFORE_SLURM = auto()
    SLURM = auto()
    AFTER_SLURM = auto()
    DELETE = auto()
    AFTER_DELETE = auto()
    TIDY = auto()
    PROVE = auto()
    AFTER_PROOF = auto()
    IMAGES = auto()
    WAIT = auto()


@dataclass(frozen=True)
class Step:
    action: str
    target: str
    reason: str
    hosts: tuple[str, ...] = ()
    before: str | None = field(default=None, repr=False)
    after: str | None = field(default=None, repr=False)
    """The texts for a diff. Never a secret."""
    removes: bool = False
    """On a terminal, apply asks first."""
    routine: str = ""
    """For ordinary installation, the name under which a plan sums it up."""
    is_admins_own: bool = field(default=False, compare=False)
    """A plan shows its diff even if the file is new."""


@dataclass(frozen=True)
class ReplacedStep:
    """A LocalStage returns this among its notes where a removal ended otherwise than planned."""

    planned: str
    action: str
    target: str
    reason: str


@dataclass(frozen=True)
class Pending:
    """A removal or change that waits."""

    target: str
    jobs: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class HostTask:
    """One host's call of the converge module."""

    state: RoleState | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    fatal: bool = False
    """Its failure ends the round. Otherwise only that host is left behind, unless it is the controller."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    """For the role's other tasks, as `_muster_role_variables`. No secrets."""


@dataclass(frozen=True)
class AdminsRole:
    """An Ansible role that is not Muster's."""

    name: str
    folder: str
    key: str
    """Its key in `Observed.would_change`."""


@dataclass(frozen=True)
class OnHosts:
    role: str
    """NO_ROLE for tasks with no resources, since including a role costs as much as they do."""
    tasks: Mapping[str, HostTask]
    admins_role: AdminsRole | None = None
    """It runs first. A node on which it fails is drained."""


@dataclass(frozen=True)
class OnController:
    operations: tuple[Operation, ...]


@dataclass(frozen=True)
class InShell:
    """A script for a controller on which Muster runs no module."""

    script: str


Notes = str | Iterable[str | ReplacedStep] | None


@dataclass(frozen=True)
class LocalStage:
    """A call on the control node. It may return notes, or raise MusterError."""

    function: Callable[..., Notes]
    """It is pickled, so it is no lambda. One that needs a cloud's SDK imports that only when it is called."""
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, function: Callable[Concatenate[LocalContext, P], Notes], *_: P.args, **arguments: P.kwargs) -> Self:
        """The arguments are given by name, and their types are checked against the function's."""
        return cls(function, arguments)


Stage = OnHosts | OnController | InShell | LocalStage


@dataclass(frozen=True)
class RestorePoint:
    """The site as it was before a change."""

    name: str
    """That of the hosts' snapshots."""
    files: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class Work:
    """Steps that are done together. With no stages it is a forecast, which a later round will fill in."""

    phase: Phase
    steps: tuple[Step, ...]
    stages: tuple[Stage, ...] = ()
    tags: tuple[str, ...] = ()
    final: bool = False
    """It verifies its own outcome and leads to nothing more, so a run that has no other work may end with it."""
    ends_controller: bool = False
    """It deletes the controller, and the lock with it."""
    role: str = ""
    """Set where its stages put that role's resources in place, or undo them."""
    restore_points: tuple[RestorePoint, ...] = ()
    """If it fails, the run goes back to the first; and if no job runs there either, to the next."""


@dataclass(frozen=True)
class ProofNote:
    """What a plan says about test jobs."""

    forecast: str = ""
    untested: str = ""
    """The last line of an apply that changed something and ran none."""
    is_due: bool = False
    """A change is not proved, so that line is said even where nothing changed."""
    lasting: tuple[Step, ...] = ()
    """What a failed test job would not put back."""
    full: str = ""
    """The nodes that stay unproved, as none of their kind has room for a test job."""


@dataclass(frozen=True)
class Plan:
    """One cluster's plan, or a part of it."""

    work: tuple[Work, ...] = ()
    pending: tuple[Pending, ...] = ()
    refusals: tuple[str, ...] = ()
    """Nothing at all is done until the admin consents, or the jobs are gone. Each says why, and the way forward."""
    errors: tuple[str, ...] = ()
    """As refusals, but no flag lifts them, and `plan` fails too."""
    faults: tuple[str, ...] = ()
    """The rest goes ahead, and the run fails at its end."""
    warnings: tuple[str, ...] = ()
    """What the admin should know, and what fails no run."""
    excused_hosts: tuple[str, ...] = ()
    """Lost hosts that a warning names. Any other lost host fails the run."""
    notes: tuple[str, ...] = ()
    skipped: tuple[Step, ...] = ()
    """Those that --tags leaves out."""
    report: Mapping[str, Any] | None = None
    """The answer of a read-only playbook, such as status."""
    proof: ProofNote | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for work in self.work for step in work.steps)


def combine(parts: Iterable[Plan]) -> Plan:
    plans = list(parts)
    joined: dict[str, Any] = {
        key.name: tuple(item for plan in plans for item in getattr(plan, key.name))
        for key in fields(Plan)
        if key.name not in ("report", "proof")
    }
    joined["work"] = tuple(sorted(joined["work"], key=lambda work: work.phase))
    report = next((plan.report for plan in plans if plan.report), None)
    return Plan(**joined, report=report, proof=next((plan.proof for plan in plans if plan.proof), None))
