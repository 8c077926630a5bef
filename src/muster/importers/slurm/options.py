"""Carry options over to the target Slurm: keep, translate or leave out each, and say which."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from muster.render.options import merge_settings
from muster.slurm.catalog import Scope, lookup
from muster.slurm.model import Settings, SlurmConfig
from muster.slurm.options import check
from muster.slurm.reading import Reading
from muster.slurm.values import lines_of
from muster.slurm.version import DEFAULT, OLDEST, RELEASES, SlurmVersion

_SUCCESSORS: Mapping[tuple[str, str], tuple[str, str]] = {
    ("FastSchedule", "2"): ("SlurmdParameters", "config_overrides"),
    ("SelectType", "select/cons_res"): ("SelectType", "select/cons_tres"),
    ("CryptoType", "crypto/munge"): ("CredType", "cred/munge"),
    **{("AccountingStoreJobComment", yes): ("AccountingStoreFlags", "job_comment") for yes in ("yes", "true", "1")},
}


def _all_options(config: SlurmConfig) -> Iterator[tuple[Scope, str, str]]:
    yield from (("slurm", *pair) for pair in config.settings.items())
    yield from (("cgroup", *pair) for pair in config.cgroup.items())
    yield from (("partition", *pair) for queue in config.partitions.values() for pair in queue.options.items())
    yield from (("slurm", *line[0]) for line in config.power_actions)
    yield from (("gres", *pair) for line in config.shared_gres for pair in line)
    for node in {id(node): node for node in config.nodes.values()}.values():
        yield from (("node", *pair) for pair in node.options)
        yield from (("gres", *pair) for line in node.gres for pair in line)


def earliest_release(config: SlurmConfig) -> SlurmVersion:
    """The default release, or a later one if the files use what only that has."""
    options = {(scope, key, value) for scope, key, value in _all_options(config) if lookup(scope, key)}

    def refused(release: SlurmVersion) -> int:
        findings = filter(None, (check(*option, release) for option in options))
        return sum(finding.level == "error" for finding in findings)

    return min((release for release in RELEASES if release >= DEFAULT), key=refused)


@dataclass(frozen=True)
class Carrier:
    reading: Reading
    target: SlurmVersion
    is_stated: bool
    """Whether the admin named the target. If not, the site may run an older Slurm, which heeds more options."""

    def remark(self, scope: Scope, key: str, text: str) -> None:
        self.reading.notes.append(f"{self.reading.places[scope, key]}: {text}")

    def settings(self, settings: Settings) -> dict[str, str]:
        return merge_settings(*(self._translated(key, value, settings) for key, value in settings.items()))

    def _translated(self, key: str, value: str, settings: Settings) -> Settings:
        successor = _SUCCESSORS.get((key, value.lower()))
        option = lookup("slurm", key)
        if option and option.repeats and self.target < option.repeats and len(lines := lines_of(key, value)) > 1:
            self.remark("slurm", key, f"only the last {key} is kept, as Slurm {self.target} runs no other")
            return {key: lines[-1]}
        if key == "Licenses" and "*" in value:
            successor = key, value.replace("*", ":")
        elif key in ("DefaultStorageHost", "DefaultStoragePort"):
            renamed = key.replace("Default", "Accounting")
            successor = None if renamed in settings else (renamed, value)
        if successor is None or check("slurm", *successor, self.target):
            return self.options("slurm", {key: value})
        self.remark("slurm", key, f"{key}={value} is now {'='.join(successor)}")
        return dict([successor])

    def options(self, scope: Scope, options: Settings) -> dict[str, str]:
        carried = ((key, self._value(scope, key, value)) for key, value in options.items())
        return {key: value for key, value in carried if value is not None}

    def _value(self, scope: Scope, key: str, value: str) -> str | None:
        option, finding = lookup(scope, key), check(scope, key, value, self.target)
        if finding is None:
            return value
        has_no_effect = option and option.ignored and option.ignored <= (self.target if self.is_stated else OLDEST)
        if finding.level == "warning" and not has_no_effect:
            self.remark(scope, key, f"kept, but {finding.message}")
            return value
        flags = value.split(",") if option and option.kind == "text" else []
        if accepted := ",".join(flag for flag in flags if not check(scope, key, flag, self.target)):
            self.remark(scope, key, f"left out in part: {finding.message.removesuffix('; remove it')}")
            return accepted
        self.remark(scope, key, f"left out: {finding.message.removesuffix('; remove it')}")
        return None
