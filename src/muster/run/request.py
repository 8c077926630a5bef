"""A playbook's variables, as the request for one run."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from muster.errors import InputError
from muster.plan.options import Options, parse_flag
from muster.slurm.times import parse_duration

PREFIX = "muster_"


@dataclass(frozen=True)
class Request:
    config_path: Path
    options: Options
    plan_only: bool = False
    clusters: tuple[str, ...] = ()
    """Empty for all."""
    tags: frozenset[str] = frozenset({"all"})
    skip_tags: frozenset[str] = frozenset()
    events: Path | None = None
    """Where the command line reads the run's progress."""
    confirm: bool = False

    def selects(self, tags: Collection[str]) -> bool:
        return "always" in tags or (not self.tags.isdisjoint({"all", *tags}) and self.skip_tags.isdisjoint(tags))


def is_variable(name: str) -> bool:
    return name in ("config", "lab") or name.startswith(PREFIX)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value).strip()


def read_request(variables: Mapping[str, object], check_mode: bool = False) -> Request:
    """`config` and `lab` win over their prefixed forms, which an inventory may set."""
    given = {name.removeprefix(PREFIX): _text(variables[name]) for name in sorted(variables, key=len, reverse=True)}

    def flag(name: str) -> bool:
        return parse_flag(name, given.pop(name, ""))

    def names(name: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, given.pop(name, "").split(","))))

    if not given.get("config"):
        raise InputError("name the site's file, as in -e config=config.yml")
    events = given.pop("events", "")
    return Request(
        config_path=Path(given.pop("config")).expanduser(),
        plan_only=flag("plan_only") or check_mode,
        clusters=names("cluster"),
        events=Path(events) if events else None,
        confirm=flag("confirm"),
        options=Options(
            playbook=given.pop("job", "site"),
            lab=flag("lab"),
            adopt=flag("adopt"),
            allow_mass_removal=flag("allow_mass_removal"),
            force=names("force"),
            move_jobs=dict(map(_route, names("move_jobs"))),
            wait=_seconds(given.pop("wait", "")),
            arguments=given,
            run_id=os.urandom(8).hex(),
        ),
    )


def _route(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not old or not new or old == new:
        raise InputError(f"to move jobs, write OLD=NEW with the names of two queues, not {text!r}")
    return old, new


def _seconds(text: str) -> float:
    try:
        seconds = parse_duration(text) if text else 0
    except ValueError as error:
        raise InputError(f"wait: {error}") from None
    return float("inf") if seconds is None else seconds
