"""One cluster's plan for a round, from the hosts' replies."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from muster.errors import InputError, MusterError
from muster.plan.features import FEATURES
from muster.plan.model import Plan, combine
from muster.plan.observed import Observed
from muster.plan.situation import Situation
from muster.render.roles import munge
from muster.run import calls, observing
from muster.run.calls import Console
from muster.run.inventory import WITHOUT_NODES
from muster.run.state import ClusterRun, Run
from muster.site.checks import slurm_options
from muster.site.load import read_site


def plan_cluster(
    run: Run, own: ClusterRun, replies: Mapping[str, Any], console: Console
) -> tuple[Plan, Situation | None]:
    if not own.machines.ready and run.request.options.job not in WITHOUT_NODES:
        return own.machines.plan, None
    # The words are those of module_utils/json_file.py. A run that has begun goes on, or it could not roll back.
    damaged = tuple(f"{host}: {cause}" for host, cause in own.lost.items() if ".json is damaged: " in cause)
    if damaged and not own.done and not own.rolling_back:
        return Plan(errors=damaged), None
    try:
        situation = _situation(run, own, observing.observed(own, run, replies), console)
        if own.cluster.has_own_scheduler and situation.options.job != "images":
            plan = calls.call("muster.plan.existing:plan", own.cluster, situation.observed, situation.options)
        else:
            _check_options(run, situation)
            plan = calls.call(f"muster.plan.{situation.options.job}:plan", situation)
    except MusterError as error:
        run.bad_input |= isinstance(error, InputError)
        return Plan(errors=(str(error),)), None
    # A run that applies has made these already.
    made = own.machines.plan
    plan = combine([made if run.request.plan_only else replace(made, work=()), plan])
    return replace(plan, work=tuple(work for work in plan.work if run.request.selects(work.tags))), situation


def _situation(run: Run, own: ClusterRun, observed: Observed, console: Console) -> Situation:
    own.memory = observed.controller.state.memory if observed.controller else own.memory
    own.munge_key = observed.controller.secrets.get(munge.KEY, b"") if observed.controller else None
    if (server := run.accounting_server(own)) and server.munge_key is not None:
        observed = replace(observed, secrets={**observed.secrets, munge.KEY: server.munge_key})
    context = calls.context(run.request, console, own.cluster, own.memory)
    observers = {feature.name: feature.observer(own.cluster) for feature in FEATURES}
    extras = {name: calls.call(function, context) for name, function in observers.items() if function}
    options = replace(run.request.options, wait=max(0, run.deadline - time.time()))
    rollback_to = own.last_good if own.rolling_back else None
    return Situation(own.cluster, replace(observed, extras=extras), options, tuple(own.done), rollback_to)


def _check_options(run: Run, situation: Situation) -> None:
    """Now that the controller's release is known. Only loading the file again gives the lines."""
    if situation.observed.controller:
        version = situation.facts.version
        if any(problem.level == "error" for problem in slurm_options.check(situation.cluster, version)):
            read_site(run.request.config_path, {situation.cluster.name: version})
