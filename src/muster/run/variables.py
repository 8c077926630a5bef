"""Refuse a `muster_` variable that a run would misread. Ignoring a misspelt one could mean every node, for real."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

from muster.errors import InputError
from muster.plan.options import Option, parse_flag
from muster.plan.planner import Playbook
from muster.run.request import OPTIONS, PREFIX, Request
from muster.subject import Registry

_FLAGS_WITHOUT_VARIABLE = {
    "dry_run": f"did you mean {PREFIX}plan_only? Ansible's --check does the same",
    "check": f"did you mean {PREFIX}plan_only? Ansible's --check does the same",
    "limit": "use Ansible's --limit",
    "yes": "leave it out, as a playbook never asks",
}


def check_variables(request: Request, registry: Registry, read_only: bool = False) -> None:
    """`read_only` is for validate and render, which no planner stands behind."""
    playbooks = _playbooks(registry)
    problems = [*_unknown(request.variables, registry), *_empty(request, registry)]
    if not read_only and (playbook := playbooks.get(request.options.playbook)):
        problems += _misplaced(request, playbook, playbooks)
        # Now, as a planner may first read one when it has already changed something.
        problems += _unreadable(request, playbook.options)
    _refuse(problems)


def check_names(variables: Iterable[str], registry: Registry) -> None:
    _refuse(_unknown(variables, registry))


def declared_options(registry: Registry) -> list[Option]:
    of_planners = (option for planner in registry.planners for option in planner.options)
    of_playbooks = (option for playbook in _playbooks(registry).values() for option in playbook.options)
    return [*OPTIONS, *of_planners, *of_playbooks]


def _playbooks(registry: Registry) -> dict[str, Playbook]:
    owners = (*(each.playbooks() for each in registry.schedulers), *(each.playbooks for each in registry.planners))
    return {name: playbook for playbooks in owners for name, playbook in playbooks.items()}


def _refuse(problems: Iterable[str]) -> None:
    if text := "\n".join(problems):
        raise InputError(text)


def _unknown(variables: Iterable[str], registry: Registry) -> Iterator[str]:
    options = declared_options(registry)
    known = {option.name for option in options}
    for variable in sorted(variables):
        if variable.startswith(PREFIX) and (name := variable.removeprefix(PREFIX)) not in known:
            yield f"{variable} is not an option of Muster; {_advice(name, options)}"


def _advice(name: str, options: Collection[Option]) -> str:
    if name in _FLAGS_WITHOUT_VARIABLE:
        return _FLAGS_WITHOUT_VARIABLE[name]
    offered = {option.name: f"did you mean {PREFIX}{option.name}?" for option in options if not option.internal}
    advice = offered | _FLAGS_WITHOUT_VARIABLE
    close = get_close_matches(name.lower(), advice, n=1, cutoff=0.7)
    return advice[close[0]] if close else f"leave it out or, if it is your own, give it a name without {PREFIX}"


def _empty(request: Request, registry: Registry) -> Iterator[str]:
    options = declared_options(registry)
    known, limiting = {option.name for option in options}, {option.name for option in options if option.limits}
    for variable, text in sorted(request.variables.items()):
        name = variable.removeprefix(PREFIX)
        # Such as `muster_force: []` among an inventory's defaults, which can only mean none.
        means_none = variable in request.from_inventory and name not in limiting
        if name in known and not text.strip(", ") and not means_none:
            yield f"{variable} is empty; give it a value, or leave it out"


def _misplaced(request: Request, playbook: Playbook, playbooks: Mapping[str, Playbook]) -> Iterator[str]:
    """Another playbook's limit, which this one would overstep. An inventory's variables are there for all of them."""
    if playbook.read_only:
        return
    own = {option.name for option in playbook.options}
    for owner, other in playbooks.items():
        for option in other.options:
            variable = PREFIX + option.name
            text = request.variables.get(variable, "")
            if not option.limits or option.name in own or not text or variable in request.from_inventory:
                continue
            if not option.is_flag or parse_flag(variable, text):
                yield (
                    f"{variable} is an option of the playbook {owner}, and {request.options.playbook} would ignore "
                    f"it; leave it out{option.elsewhere and f', or {option.elsewhere}'}"
                )


def _unreadable(request: Request, options: Iterable[Option]) -> Iterator[str]:
    for option in options:
        if option.is_flag:
            try:
                request.options.flag(option.name)
            except InputError as error:
                yield str(error)
