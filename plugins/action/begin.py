"""Load config.yml and start a run: first to name its hosts, then on those hosts."""

import os
from dataclasses import replace

from ..plugin_utils.action import Action, Result

# isort: split
from muster.errors import InputError, MusterError
from muster.registry import REGISTRY
from muster.run.begin import begin, join
from muster.run.inventory import IN_LAB, entries
from muster.run.state import Run
from muster.run.variables import check_names


class ActionModule(Action):
    _requires_connection = False
    _VALID_ARGS = frozenset({"list_hosts"})

    def act(self) -> Result:
        try:
            return self._list_hosts() if self._task.args.get("list_hosts") else self._join()
        except MusterError as error:
            self.report_early_failure(error)
            raise

    def _begin(self) -> Run:
        tags, skipped = (
            frozenset(map(str, self.task_vars[name])) for name in ("ansible_run_tags", "ansible_skip_tags")
        )
        return begin(self.session, replace(self.request(), tags=tags, skip_tags=skipped), self.console, os.getppid())

    def _list_hosts(self) -> Result:
        run = self._begin()
        self.session.save(run)
        known, inventory, hosts = set(self.task_vars["groups"]["all"]), self.task_vars["hostvars"], []
        for entry in entries(run.request, run.clusters):
            own = set(inventory[entry.name] if entry.name in known else ())
            defaults = {name: value for name, value in entry.defaults.items() if name not in own}
            hosts.append({"name": entry.name, "groups": entry.groups, **defaults, **entry.fixed})
        # A run with no host yet still needs one for its play.
        hostless = [
            {"name": "muster-control", "groups": ["muster", "muster_controller"], "ansible_connection": "local"}
        ]
        return {"hosts": hosts if any(cluster_run.hosts for cluster_run in run.clusters.values()) else hostless}

    def _join(self) -> Result:
        """Under --limit the play that lists hosts is skipped, and the inventory plugin has listed them."""
        run = self.session.load() if self.session.exists else None
        if run is None or run.joined:
            run = self._begin()
            if run.request.options.lab != bool(self.task_vars.get(IN_LAB)):
                raise InputError("the inventory and this run disagree about the lab; pass lab=true with -e")
        # The first play has not seen the variables of the hosts' own groups.
        check_names(self.task_vars, REGISTRY)
        limited = self.task_vars.get("ansible_limit")
        play_hosts = list(map(str, self.task_vars["ansible_play_hosts_all"])) if limited else None
        return {"outside": join(self.session, run, play_hosts)}
