"""The model site with a backup controller, archives and upgrades. `events` has what they did, in order."""

import inspect
import json

from muster.run.exchanges import HostFailure
from plugins.module_utils.operations import Operations
from tests.support.model_site import CONF, ModelSite

UPGRADING = ("unpack_release", "rehearse_conversion", "preview_slurmdbd", "preview_slurmctld", "end_preview")


class ModelPair(ModelSite):
    def __init__(self, folder, version="22.05"):
        super().__init__(folder, version)
        self.events, self.shared, self.offered, self.archive = [], True, None, None
        self.backup, self.previewed = self.hosts["spare"], {}

    def declare(self, more=None, **queues):
        super().declare({"controller": ["ctl", "spare"]} | (more or {}), **queues)

    def kill_primary(self):
        self.slurm.up = self.controller.units["slurmctld"]["active"] = False

    def wipe_primary(self):
        self.kill_primary()
        self.state, self.secrets = "", {}
        del self.hosts["ctl"]
        self.controller = self.hosts["ctl"]

    @property
    def backup_could_hurt(self):
        """It runs, and a takeover would be on other files than those that the jobs know."""
        return self.backup.is_active("slurmctld") and self.backup.texts.get(CONF) != self.slurm.text

    def converge(self, host, request):
        if request.get("run") and not self.shared:
            raise HostFailure(f"could not {request['run'][0][0]}")
        if upgrade := request.get("upgrade"):
            assert upgrade["names"]
            if upgrade["version"] != self.offered:
                raise HostFailure("is not offered")
            if not upgrade["download"]:
                assert (
                    not self.hosts[host].is_active("slurmctld")
                    or self.previewed
                    or self.hosts[host].version == self.offered
                )
                assert host not in {job.node for job in self.slurm.active}
                self.hosts[host].version = upgrade["version"]
                self.hosts[host].pending_restarts |= (
                    {"slurmd": "restart"} if self.hosts[host].is_active("slurmd") else {}
                )
                self.events.append(f"upgrade {host}")
        if action := request.get("slurmctld"):
            self.events.append(f"{action} {host}")
        return super().converge(host, request)

    def observe(self, host, request):
        reply = super().observe(host, request)
        return (
            reply | {"controller": reply["controller"] | {"previewed": self.previewed}}
            if "controller" in reply
            else reply
        )

    def control(self, host, request):
        reply = super().control(host, request | {"operations": []})
        operations = request["operations"]
        while operations and "outdated" not in reply:
            operation = operations.pop(0)
            name = operation["op"]
            if name in ("back_up", "restore_keys", "restore_slurm", "restart", "reconfigure", "stop"):
                self.events.append(name)
            if name in UPGRADING:
                self.upgrading(**operation)
            elif name in ("back_up", "restore_keys", "restore_slurm"):
                getattr(self, name)(**operation)
            elif name != "hold_lock" and not operation.get("argv", [""])[0].startswith("/"):
                reply = super().control(host, request | {"operations": [operation]})
            self.controller.units.get("slurmctld", {})["active"] = self.slurm.up
        return reply

    def upgrading(self, op, **arguments):
        inspect.signature(getattr(Operations, op)).bind(None, **arguments)
        self.meanwhile()
        self.events.append(op)
        if op.startswith("preview_"):
            assert not (op == "preview_slurmctld" and self.backup.is_active("slurmctld"))
            self.previewed[op.removeprefix("preview_")] = arguments["version"]
        elif op == "end_preview":
            self.previewed = {}

    def back_up(self, path, **_):
        self.archive = self.archive or (self.state, dict(self.secrets))

    def restore_keys(self, mark, **_):
        state, self.secrets = json.loads(self.archive[0]), dict(self.archive[1])
        self.state = json.dumps(state | {"memory": state.get("memory", {}) | {mark: True}})

    def restore_slurm(self, **_):
        assert not self.slurm.up and not self.backup.is_active("slurmctld")
