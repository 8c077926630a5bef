"""slurmctld's saved state follows a change of StateSaveLocation or SlurmUser.

It is copied while the controller is stopped, and the old folder is left as it is. Until the controller has run on the
new files, a killed or failed run starts it on the old ones, so half a copy is never read.
"""

from typing import NamedTuple

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import Operation, Step
from muster.render import layout
from muster.slurm.model import SlurmConfig

# The folder may be /var/spool, so only what is Slurm's is touched. records/archive.py has the same list.
_FILES = """
set -e
slurms() {
    ls "$1" | grep -Ex '(\\w+_(state|usage)|(last|priority)_\\w+|clustername|crontab|dbd\\.messages|hash\\.[0-9])(\\.old)?' || true
}
"""  # noqa: E501
CHECK = """
set -e
if [ ! -d "$1" ] || [ ! -w "$1" ]; then
    echo "it is not a folder in which $(id -un) may write; give it to that user" >&2
    exit 1
fi
name=$(cut -d'|' -f1 "$1/clustername" 2> /dev/null || true)
if [ -n "$name" ] && [ "$name" != "$2" ]; then
    echo "it has the state of the cluster $name; choose another folder" >&2
    exit 1
fi
"""
CARRY = f"""{_FILES}
[ -e "$1/node_state" ] || [ -e "$1/node_state.old" ] || exit 0
[ "$3" = replace ] || [ ! -e "$2/node_state" ] || exit 0
# Two paths may be one folder, also through two mounts.
probe=.muster-probe-$$
: > "$2/$probe"
same=$(ls -A "$1" | grep -Fx "$probe" || true)
rm "$2/$probe"
[ -z "$same" ] || exit 0
cd "$2"
rm -rf .muster-incoming
mkdir -m 700 .muster-incoming
for name in $(slurms "$1"); do cp -RpL "$1/$name" .muster-incoming; done
for key in "$1"/*.key; do [ ! -r "$key" ] || [ -e "${{key##*/}}" ] || cp -p "$key" .; done
stale=$(slurms .)
[ -z "$stale" ] || mv $stale "$(mktemp -d .muster-replaced-XXXXXX)"
# node_state comes last, as it is the sign of a whole copy.
for name in $(ls .muster-incoming | grep -Fvx node_state); do mv ".muster-incoming/$name" .; done
[ ! -e .muster-incoming/node_state ] || mv .muster-incoming/node_state .
rmdir .muster-incoming
sync -f .
"""
_HAND_OVER = f"""{_FILES}
cd "$1"
[ "$(stat -c %U .)" != "$2" ] || [ "$2" = root ] || chown "$3": .
for name in $(slurms .); do chown -hR "$3": "$name"; done
"""
_HAND_OVER_LOG = '[ ! -f "$1" ] || chown -h "$2": "$1"'
_MAKE = '[ -d "$1" ] || install -d -o "$2" "$1"'


class Move(NamedTuple):
    steps: tuple[Step, ...] = ()
    check: tuple[Operation, ...] = ()
    """While the controller still runs."""
    carry: tuple[Operation, ...] = ()
    """Once it has stopped."""


def _place(config: SlurmConfig) -> tuple[str, str]:
    folder = config.settings.get("StateSaveLocation", "/var/spool")
    return folder.rstrip("/") or "/", config.settings.get("SlurmUser", "root")


def _script(script: str, *arguments: str, doing: str, user: str = "root") -> Operation:
    """A file server may not trust root."""
    return operations.run(
        "/usr/bin/env", "runuser", "-u", user, "--", "sh", "-c", script, "sh", *arguments, doing=doing
    )


def move(context: PlanContext, config: SlurmConfig) -> Move:
    """For a switch to `config`."""
    if not context.running:
        return Move()
    (old, old_user), (new, user) = _place(context.running), _place(config)
    if not context.live:
        return _before_a_start(context, new, user)
    if (old, old_user) == (new, user):
        return Move()
    doing = f"move Slurm's state from {old} to {new}" if old != new else f"give Slurm's state to {user}"
    check, carry = [], []
    # Root needs nothing, and a folder of root's would never be handed back.
    hands_over = user not in (old_user, "root")
    if hands_over:
        carry.append(_script(_HAND_OVER, old, old_user, user, doing=doing))
        # slurmctld runs on without a word if it may not write its log.
        if log := config.settings.get("SlurmctldLogFile"):
            carry.append(_script(_HAND_OVER_LOG, log, user, doing=doing))
    if old != new:
        check.append(_script(CHECK, new, context.cluster.name.lower(), doing=doing, user=user))
        carry.append(_script(CARRY, old, new, "replace", doing=doing, user=user))
        if hands_over:
            carry.append(_script(_HAND_OVER, old, user, old_user, doing=doing))
    reason = f"takes the drains, reservations and job ids from {old}" if old != new else f"now belongs to {user}"
    return Move((Step("move-state", new, reason),), tuple(check), tuple(carry))


def _before_a_start(context: PlanContext, folder: str, user: str) -> Move:
    """A stopped controller starts on its old settings, but a restore or the admin may have moved the state already."""
    declared, declared_user = (
        layout.slurm_path(context.cluster, "StateSaveLocation"),
        layout.slurm_user(context.cluster),
    )
    doing = f"look for Slurm's state in {declared}"
    carry = []
    if declared.rstrip("/") != folder and not context.rollback_to:
        carry += [
            _script(_MAKE, folder, user, doing=doing),
            _script(CARRY, declared, folder, "", doing=doing, user=user),
        ]
    if user not in (declared_user, "root"):
        carry.append(_script(_HAND_OVER, folder, declared_user, user, doing=f"give Slurm's state back to {user}"))
    return Move(carry=tuple(carry))
