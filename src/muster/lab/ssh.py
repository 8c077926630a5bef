"""How ssh, Ansible and testinfra reach the hosts."""

import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from muster.lab import machine
from muster.lab.state import State

HostVars = dict[str, str | int | bool]

_KEEP_MASTER = "120s"


def config_file(state: State) -> Path:
    return state.ssh / "config"


def _key_file(state: State) -> Path:
    return state.ssh / "key"


def _masters(state: State) -> Path:
    return state.ssh / "masters"


def public_key(state: State) -> str:
    return _key_file(state).with_suffix(".pub").read_text()


def set_up(state: State) -> None:
    machine.make_folder(_masters(state))
    key = _key_file(state)
    if not config_file(state).exists():
        key.unlink(missing_ok=True)
        machine.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "muster-lab", "-f", key])
    # A copy, and the real interpreter, so that the lab outlives the virtual environment that started it.
    script = machine.write_file(state.ssh / "connect.py", Path(__file__).with_name("connect.py").read_text())
    proxy = shlex.join([str(Path(sys.executable).resolve()), "-IS", str(script), str(state.folder)])
    settings = {
        "User": "root",
        "IdentityFile": key,
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "BatchMode": "yes",
        "StrictHostKeyChecking": "no",
        "UserKnownHostsFile": "/dev/null",
        "GlobalKnownHostsFile": "/dev/null",
        "LogLevel": "ERROR",
        "EscapeChar": "none",
        # The post-quantum default costs a tenth of a second for each login.
        "KexAlgorithms": "curve25519-sha256",
        "ServerAliveInterval": 15,
        "ProxyCommand": f"{proxy.replace('%', '%%')} '%h'",
        "ProxyUseFdpass": "yes",
    }
    lines = [f"{name} {value}" for name, value in settings.items()]
    # Only root shares a connection: PAM must judge each login of anybody else.
    lines += ["Match user root", *(f"  {name} {value}" for name, value in _sharing(state).items())]
    machine.write_file(config_file(state), "\n".join(lines) + "\n")


def _sharing(state: State) -> dict[str, str]:
    return {"ControlMaster": "auto", "ControlPersist": _KEEP_MASTER, "ControlPath": f"{_masters(state)}/%r@%h"}


def close_masters(state: State, *hosts: str) -> None:
    """End the shared connections to these names and addresses, or to all hosts."""
    for control in _masters(state).glob("*@*"):
        if not hosts or control.name.partition("@")[2] in (host.lower() for host in hosts):
            machine.run(["ssh", "-F", "/dev/null", "-S", control, "-O", "exit", "lab"], check=False)
            control.unlink(missing_ok=True)


def login_argv(state: State, address: str, argv: Sequence[str], user: str, tty: bool) -> list[str]:
    command = [shlex.join(argv)] if argv else []
    return ["ssh", "-F", str(config_file(state)), "-tt" if tty else "-T", "-l", user, "--", address, *command]


def connection_vars(state: State, address: str | None) -> HostVars:
    if address is None:
        refusal = "sh -c 'echo The lab has no such host: muster lab up adds new hosts. >&2'"
        options = ["-F", "/dev/null", "-o", "ControlPath=none", "-o", f"ProxyCommand={refusal}"]
    else:
        # Ansible looks for these in the arguments: to leave the path alone, and for `meta: reset_connection`.
        sharing = [word for name, value in _sharing(state).items() for word in ("-o", f"{name}={value}")]
        options = ["-F", str(config_file(state)), *sharing]
    target: HostVars = {
        "host": address or "not-in-the-lab.invalid",
        "port": 22,
        "user": "root",
        "private_key_file": str(_key_file(state)),
        "pipelining": True,
        "host_key_checking": False,
    }
    return {
        "ansible_connection": "ssh",
        # Where an admin's inventory has the `ansible_ssh_` spelling, that one wins, so both are set.
        **{f"{prefix}_{name}": value for name, value in target.items() for prefix in ("ansible", "ansible_ssh")},
        "ansible_ssh_args": shlex.join(options),
        "ansible_ssh_common_args": "",
        "ansible_ssh_extra_args": "",
        "ansible_python_interpreter": "/usr/bin/python3",
    }


def inventory_text(hosts: Mapping[str, HostVars], groups: Mapping[str, Sequence[str]]) -> str:
    children = {group: {"hosts": dict.fromkeys(members)} for group, members in groups.items() if group != "all"}
    return json.dumps({"all": {"hosts": hosts, "children": children}}, indent=2) + "\n"
