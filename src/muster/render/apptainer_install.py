"""Where a host gets Apptainer from."""

import posixpath
import shlex
from dataclasses import dataclass
from hashlib import sha256

from muster.config.sections.containers import Install, package_form
from muster.render.facts import Facts, Host
from muster.render.resources import Command, File, Package
from muster.render.templates import fill
from muster.site.distributions import Distribution

CONF = "/etc/apptainer/apptainer.conf"
HOME = "/opt/muster/apptainer"
_SCRIPT = "/usr/local/lib/muster/install-apptainer"
_RELEASES = "https://github.com/apptainer/apptainer/releases/download"


@dataclass(frozen=True)
class Installation:
    prefix: str = "/usr"
    packages: tuple[Package, ...] = ()
    files: tuple[File, ...] = ()
    commands: tuple[Command, ...] = ()

    @property
    def program(self) -> str:
        return f"{self.prefix}/bin/apptainer"


def release_url(version: str, distribution: Distribution, package: str = "apptainer") -> str:
    if distribution.manager == "dnf":
        return f"{_RELEASES}/v{version}/{package}-{version}-1.x86_64.rpm"
    newer = "-trixie+" if "debian" in distribution.ids and distribution.release >= 13 else ""
    return f"{_RELEASES}/v{version}/{package}_{version}{newer}_amd64.deb"


def local_digest(facts: Facts, name: str) -> str:
    """Of a large file beside config.yml, as the control node read it."""
    return str((facts.extras.get("containers") or {}).get("files", {}).get(name, {}).get("digest", ""))


def uploaded_package(file: str, facts: Facts) -> str:
    """Where the hosts are sent `install.file`."""
    return f"/var/cache/muster/apptainer-{local_digest(facts, file)[:12]}.{package_form(file)}"


def _names(install: Install) -> list[str]:
    return ["apptainer", *(["apptainer-suid"] if install.setuid else [])]


def _sources(host: Host, install: Install) -> list[str]:
    if install.file:
        return [f"file:{uploaded_package(install.file, host.facts)}"]
    if install.origin == "conda-forge":
        return []
    if install.url:
        return [install.url]
    return [release_url(install.version, host.distribution, name) for name in _names(install)]


def installation(host: Host, install: Install) -> Installation:
    """Each build that is no package has a prefix of its own, so that an upgrade leaves running containers alone."""
    if install.origin == "package":
        return Installation(packages=tuple(map(Package, _names(install))))
    sources = _sources(host, install)
    form = package_form(sources[0]) if sources else "conda"
    identity = sha256(repr((sources or install.version, install.sha256)).encode()).hexdigest()[:8]
    paths = {
        source: shlex.quote(posixpath.normpath("/" + source.removeprefix("file:").lstrip("/")))
        if source.startswith("file:")
        else f'"$work/{index}.{form}"'
        for index, source in enumerate(sources)
    }
    downloads = [(shlex.quote(source), path) for source, path in paths.items() if not source.startswith("file:")]
    prefix = "/usr" if form in ("deb", "rpm") else f"{HOME}/{identity}"
    script = fill(
        "apptainer/install.sh",
        home=HOME,
        prefix=prefix,
        conf=CONF,
        form=form,
        identity=identity,
        version=install.version,
        sha256=install.sha256,
        downloads=downloads,
        paths=list(paths.values()),
    )
    what = posixpath.basename(install.file or install.url or "") or f"Apptainer {install.version}"
    check = f"test -x {prefix}/bin/apptainer && grep -qx {identity} {HOME}/installed"
    return Installation(
        prefix,
        (Package("curl"), Package("ca-certificates")) if downloads else (),
        (File(_SCRIPT, script, 0o755),),
        (Command(f"install {what} ({identity})", ("sh", "-c", check), (_SCRIPT,)),),
    )
