"""Keys of config.yml that cannot change under jobs, and that nothing else guards.

The controller keeps a digest of each, as no host can be asked what it was.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from hashlib import sha256
from typing import Any, get_args

from muster.config.types import Section
from muster.config.under_jobs import KeyRule
from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import ALWAYS, OnController, Operation, Phase, Plan, Step, Work
from muster.plan.transition import JOBS_UNKNOWN
from muster.render import layout
from muster.schedulers.managed.safety.refusals import refuse
from muster.schedulers.managed.safety.settings import started

RECORD = "applied_keys"
_EARLIER = "applied_keys_before"
_IDLE = (KeyRule.IDLE, KeyRule.IDLE_IF_KEPT)
_WATCHED = (KeyRule.STARTED, KeyRule.GROWS, *_IDLE)
_IDENTITIES = ("name", "path", "names")

_Record = Mapping[str, Mapping[str, str]]
"""For each key, the digest of its value in each entry that has it; for a list that may grow, of each item."""


def _sections(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


@cache
def schema_keys(section: type[Section]) -> tuple[str, ...]:
    """Every key that holds a value, such as users.uid. An additional cluster has the same ones."""
    found: list[str] = []
    for name, field in section.model_fields.items():
        inner = () if name == "additional_clusters" else _sections(field.annotation)
        found += [f"{name}.{key}" for own in inner for key in schema_keys(own)] or [name]
    return tuple(dict.fromkeys(found))


def _rules(context: PlanContext) -> dict[str, KeyRule]:
    registry = context.cluster.registry
    rules = {key: registry.key_rules.get(key, KeyRule.IDLE) for key in schema_keys(registry.schema)}
    return {key: rule for key, rule in rules.items() if rule in _WATCHED}


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:16]


def _values(value: Any, path: list[str], entry: str = "") -> Iterator[tuple[str, Any]]:
    if not path:
        yield entry, value
    elif isinstance(value, tuple):
        for item in value:
            name = next((getattr(item, key) for key in _IDENTITIES if hasattr(item, key)), "")
            yield from _values(item, path, f"{entry}/{name}")
    elif value is not None:
        yield from _values(getattr(value, path[0], None), path[1:], entry)


def _declared(context: PlanContext) -> dict[str, dict[str, str]]:
    cluster = context.cluster
    # Writing a default out is no change.
    meant = {"packages.slurm.prefix": layout.prefix(cluster), "packages.slurm.config_dir": layout.config_dir(cluster)}
    record = {}
    for key, rule in _rules(context).items():
        values = [("", meant[key])] if key in meant else [*_values(cluster.config, key.split("."))]
        if key == "cyclecloud.cluster":
            values = [(entry, value or cluster.name) for entry, value in values]
        record[key] = {
            _digest(entry): " ".join(sorted(map(_digest, value if rule is KeyRule.GROWS else [value])))
            for entry, value in values
        }
    return record


def _as_found(context: PlanContext) -> _Record:
    """What the controller shows of a site that has no record yet."""
    view, controller = context.observed.hosts.get(context.cluster.controller), context.observed.controller
    files = view.reply["manifest"]["roles"].get(layout.SLURM_FILES_ROLE, {}).get("files", ()) if view else ()
    folders = [path.removesuffix("/slurm.conf") for path in files if path.endswith("/slurm.conf")]
    found = {"packages.slurm.config_dir": folders[0]} if len(folders) == 1 else {}
    prefix = controller.program.rpartition("/sbin/")[0] if controller else ""
    if prefix == "/usr":  # Any other may be reached through a link.
        found["packages.slurm.prefix"] = prefix
    return {key: {_digest(""): _digest(value)} for key, value in found.items()}


def first_record(context: PlanContext) -> Iterator[Operation]:
    """For a switch to take along, so that an apply with nothing to change stays one."""
    stored = context.state.subject_state.get(RECORD, {})
    if not context.rollback_to and not _rules(context).keys() <= stored.keys():
        yield operations.remember(RECORD, {**_declared(context), **stored})


def rollback_plan(context: PlanContext) -> Plan:
    """The hosts go back to the values from before this run, and so does the record of them."""
    earlier = context.state.subject_state.get(_EARLIER)
    if not earlier or earlier["run"] != context.options.run_id:
        return Plan()
    stage = OnController((operations.remember(RECORD, earlier["keys"]), operations.remember(_EARLIER, None)))
    step = Step("remember", "the earlier values", "as the hosts go back to them")
    return Plan(work=(Work(Phase.HOSTS, (step,), (stage,), ALWAYS),))


def _is_hurt(context: PlanContext, key: str, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    """An entry that leaves its list is judged by the rule for its name."""
    section, rules = key.rpartition(".")[0], context.cluster.registry.key_rules
    identity = next((name for own in _IDENTITIES if (name := f"{section}.{own}") in rules), key)
    may_leave = (identity != key and rules[identity] not in _WATCHED) or rules.get(key) is KeyRule.IDLE_IF_KEPT
    return any(
        not set(digests.split()) <= set(new[entry].split()) if entry in new else bool(digests) and not may_leave
        for entry, digests in old.items()
    )


def plan(context: PlanContext) -> Plan:
    stored: _Record = context.state.subject_state.get(RECORD, {})
    known = {**(_as_found(context) if context.state.applied else {}), **stored}
    declared, rules = _declared(context), _rules(context)
    changed = [key for key in declared if key in known and declared[key] != known[key]]
    if not changed:
        return Plan()
    earlier = {"run": context.options.run_id, "keys": known}
    record = operations.remember(_EARLIER, earlier), operations.remember(RECORD, declared)
    step = Step("remember", ", ".join(changed), "so that a later change can spare the jobs that rely on it")
    hurt = [key for key in changed if _is_hurt(context, key, known[key], declared[key])]
    if not hurt or context.options.playbook == "restore":
        return Plan(work=(Work(Phase.HOSTS, (step,), (OnController(record),), ("hosts",)),))
    at_all = any(rules[key] in _IDLE for key in hurt)
    what = f"changing {', '.join(hurt)}"
    if not context.live and not context.options.force:
        remedy = "Apply the file without that change first, or pass --force QUEUE"
        return Plan(refusals=(f"{what} could end jobs, and {JOBS_UNKNOWN}. {remedy}",))
    if jobs := context.known_jobs if at_all else started(context.known_jobs):
        return refuse(context, what, jobs, Phase.FOUNDATION)
    look = [operations.expect_no_jobs(at_all=True)] if context.live and not context.known_jobs else []
    return Plan(work=(Work(Phase.FOUNDATION, (step,), (OnController((*look, *record)),), ("hosts",)),))
