"""How ssh, Ansible and testinfra reach the hosts."""

import json
import os
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from muster.errors import MusterError
from muster.lab import daemons, machine
from muster.lab.services import Service
from muster.lab.state import State

HostVars = dict[str, str | int | bool]

_KEEP_MASTER = "120s"


def config_file(state: State) -> Path:
    return state.ssh / "config"


def _key_file(state: State) -> Path:
    return state.ssh / "key"


def _connector(state: State) -> list[str]:
    # A copy, and the real interpreter, so that the lab outlives the virtual environment that started it.
    return [str(Path(sys.executable).resolve()), "-IS", str(state.ssh / "connect.py"), str(state.folder)]


def own_folder(state: State) -> Path:
    """Where this user keeps shared connections and the inventory."""
    folder = state.ssh / str(os.getuid())
    if not folder.is_dir():
        raise MusterError("the lab is not open to this user; run `muster lab up` as this user")
    return folder


def public_key(state: State) -> str:
    return _key_file(state).with_suffix(".pub").read_text()


def set_up(state: State) -> None:
    machine.make_folder(state.ssh / "0")
    key = _key_file(state)
    if not config_file(state).exists():
        key.unlink(missing_ok=True)
        machine.make_ssh_key(key, "muster-lab")
    machine.write_file(state.ssh / "connect.py", Path(__file__).with_name("connect.py").read_text())
    proxy = shlex.join(_connector(state))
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


def admit(state: State, uid: int) -> None:
    """Let an ordinary user log in to the hosts. That makes them root there, which is as good as root here."""
    for path in (machine.make_folder(state.ssh / str(uid)), _key_file(state)):
        os.chown(path, uid, -1)
    broker, address = Service(state, f"ssh-broker-{uid}", state.require()), state.ssh / f"broker-{uid}"
    if not broker.is_running:
        address.unlink(missing_ok=True)
        broker.start([*_connector(state), "--broker", str(uid)], {"PATH": machine.SYSTEM_PATH})
    while not address.exists():
        if not broker.is_running:
            raise MusterError(f"cannot open the lab to user {uid}:\n{daemons.log_tail(broker.log)}")
        time.sleep(0.02)


def _sharing(state: State) -> dict[str, str]:
    return {"ControlMaster": "auto", "ControlPersist": _KEEP_MASTER, "ControlPath": f"{state.ssh}/%i/%C"}


def close_masters(state: State) -> None:
    """A master ends by itself when its host dies; this makes sure that it has."""
    for control in state.ssh.glob("*/*"):
        if control.is_socket():
            machine.run(["ssh", "-F", "/dev/null", "-S", control, "-O", "exit", "lab"], check=False)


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
