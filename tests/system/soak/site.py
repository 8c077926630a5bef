"""The site that the walk starts from, and what in a file is the admin's wish that jobs wait or give way."""

import json

import yaml

from muster.config.problems import ConfigError
from muster.site.load import load
from muster.slurm.hostlist import expand
from muster.slurm.version import SlurmVersion

SYSTEMS = {"debian-12": SlurmVersion(22, 5), "debian-13": SlurmVersion(24, 11)}
NODES = ("n1", "n2", "n3")
USER, QUEUE, NODE = "ada", "main", "n1"
"""Every file leaves the judge's new job this user, this queue and this node in it."""

FIRST = yaml.load(
    """
    name: soak
    controller: ctl
    nodes:
      - {names: n1, cpus: 8, memory: 4G}
      - {names: n2, cpus: 8, memory: 4G, features: fast, gpus: {count: 2}}
      - {names: n3, cpus: 8, memory: 4G, features: fast, gres: [{name: fpga, count: 2}]}
    queues:
      - {name: main, nodes: "n[1-3]"}
      - {name: a, nodes: "n[2-3]"}
      - {name: b, nodes: n3}
    slurm:
      MinJobAge: 3600
      Licenses: "tool:2"
      # With these, the judge's job goes ahead of the stream's, and none waits long for the scheduler.
      PriorityWeightPartition: 1000
      SchedulerParameters: batch_sched_delay=0,bf_interval=5
    users: [{name: ada, uid: 2001}, {name: bob, uid: 2002}]
    """,
    yaml.BaseLoader,
)

_LUA = "function slurm_job_submit(job, queues, uid) {} end\nfunction slurm_job_modify(a, b, c, d) return 0 end\n"
FILES = {
    "passes.sh": "#!/bin/sh\nexit 0\n",
    "fails.sh": "#!/bin/sh\necho broken\nexit 1\n",
    "fails-on-n2.sh": '#!/bin/sh\necho broken\n[ "$(hostname)" != n2 ]\n',
    "no-interpreter.sh": "#!/missing\n",
    "passes.lua": _LUA.format("return slurm.SUCCESS"),
    "crashes.lua": _LUA.format("return job.missing.field"),
    "not-lua.lua": "function (\n",
    "text": "Welcome\n",
    "password": "only-for-the-soak\n",
}
"""What lies beside config.yml."""

_FAILS_ON = {"fails.sh": ("ctl", *NODES), "no-interpreter.sh": ("ctl", *NODES), "fails-on-n2.sh": ("n2",)}
_BARS_JOBS = ("Allo", "Deny", "MaxCPUs", "MaxMem", "MaxNodes", "MinNodes", "ReqResv", "RootOnly", "State")


def as_text(config):
    return yaml.safe_dump(config, sort_keys=False)


def objection(config, system):
    """What `muster validate` says against a file. Empty if it passes, and gives no warning that jobs never start."""
    try:
        warnings = load(json.dumps(config).encode(), read_file=_read, versions=SYSTEMS[system]).warnings
    except ConfigError as error:
        return str(error)
    return next((warning for warning in warnings if "never starts" in warning), "")


def _read(name):
    if name not in FILES:
        raise FileNotFoundError(2, "No such file or directory")
    return FILES[name].encode()


def names(hosts):
    return [name for part in (hosts if isinstance(hosts, list) else [hosts]) for name in expand(part)]


def controller(config):
    return names(config["controller"])[0]


def login(config):
    return names(config.get("login") or config["controller"])[0]


def declared_nodes(config):
    """Those that Slurm must show."""
    groups = config.get("nodes", [])
    named = [group["names"] for group in groups] + [queue.get("nodes", []) for queue in config["queues"]]
    hidden = [group["names"] for group in groups if group.get("slurm", {}).get("State") == "FUTURE"]
    return {name for hosts in named for name in names(hosts)} - {name for hosts in hidden for name in names(hosts)}


def _is_paused(section):
    return "out_of_service" in section or section.get("slurm", {}).get("State", "UP") not in ("UP", "UNKNOWN")


def pauses(config):
    """Whether the file takes a queue or a node out of service. Jobs then wait because the admin says so."""
    sections = (*config["queues"], *config.get("nodes", []))
    return any(map(_is_paused, sections)) or "fails-on-n2.sh" in config.get("health", {}).get("scripts", "")


def failing_nodes(config):
    """Those on which a prolog or an epilog of the file fails."""
    sections = [(config, NODES), *((queue, names(queue.get("nodes", []))) for queue in config["queues"])]
    scripts = ((section.get(hook), nodes) for section, nodes in sections for hook in ("prolog", "epilog"))
    return {node for script, nodes in scripts for node in nodes if node in _FAILS_ON.get(script, ())}


def demands_time_limit(config):
    return "require_timelimit" in config.get("slurm", {}).get("JobSubmitPlugins", "")


def preempts(config):
    return "preempt" in as_text(config).lower()


def admits_the_judge(config):
    """False if the very meaning of the file is that the judge's new job is not allowed."""
    queue = next((queue for queue in config["queues"] if queue["name"] == QUEUE), {})
    accounting = config.get("accounting", {})
    accounts = accounting.get("accounts", [])
    enforced = accounts or accounting.get("enforce") == "true" or "AccountingStorageEnforce" in config.get("slurm", {})
    # Without it Slurm gives the node 1 MB, and the judge's job asks for more.
    has_memory = config.get("defaults") != "slurm" or any(
        "memory" in group for group in config.get("nodes", []) if NODE in names(group["names"])
    )
    return (
        has_memory
        and NODE in names(queue.get("nodes", []))
        and not any(option.startswith(_BARS_JOBS) for option in queue.get("slurm", {}))
        and not any(_is_paused(group) for group in config.get("nodes", []) if NODE in names(group["names"]))
        and any(user["name"] == USER for user in config.get("users", []))
        and (not (enforced and "accounting" in config) or any(USER in account.get("users", []) for account in accounts))
    )
