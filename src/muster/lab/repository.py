"""The `file:` apt repository from which hosts install, since they have no way out."""

import hashlib
import lzma
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from muster.errors import InputError, MusterError
from muster.lab import machine
from muster.lab.images import Image
from muster.lab.machine import Progress

BASE_PACKAGES = ("munge", "slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "slurm-wlm", "python3-venv")


def check_package_names(packages: Iterable[str]) -> None:
    for package in packages:
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", package):
            raise InputError(f"{package!r} is not the name of a Debian package")


class Repository:
    """It only ever grows, and its index is replaced in one step, so hosts may use it while it is being filled."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._apt = image.folder / "apt"
        self._provided = self._apt / "provided"
        self.folder = image.folder / "packages"

    def provide(self, packages: Iterable[str], progress: Progress) -> None:
        """Make the base set and these packages installable, with all that they depend on and recommend."""
        wanted = {*BASE_PACKAGES, *packages}
        if wanted <= self._already_provided():
            return
        with machine.locked(self._image.folder, waiting=lambda: progress("Waiting for another lab's download")):
            provided = self._already_provided()
            if missing := sorted(wanted - provided):
                progress(f"Downloading {', '.join(missing)} for {self._image.os} (first time only)")
                self._configure_apt()
                self._apt_get("update", "--error-on=any")
                self._download(missing)
                self._publish()
                machine.write_file(self._provided, "\n".join(sorted(provided | wanted)))

    def _already_provided(self) -> set[str]:
        return set(self._provided.read_text().split()) if self._provided.exists() else set()

    def _configure_apt(self) -> None:
        for folder in ("lists/partial", "archives/partial", "empty"):
            machine.make_folder(self._apt / folder)
        settings = {
            "Dir::Etc::Main": "/dev/null",
            "Dir::Etc::Parts": self._apt / "empty",
            "Dir::Etc::SourceList": machine.write_file(self._apt / "sources.list", self._image.apt_source(), 0o600),
            "Dir::Etc::SourceParts": self._apt / "empty",
            "Dir::Etc::Preferences": machine.write_file(self._apt / "preferences", self._image.apt_preferences()),
            "Dir::Etc::PreferencesParts": self._apt / "empty",
            "Dir::State": self._apt,
            "Dir::State::status": self._image.rootfs / "var/lib/dpkg/status",
            "Dir::Cache": self._apt,
            "Dir::Log": self._apt,
            "Debug::NoLocking": "true",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
        }
        text = "".join(f'{key} "{value}";\n' for key, value in settings.items())
        machine.write_file(self._apt / "apt.conf", text + machine.apt_network_settings(), 0o600)

    def _apt_get(self, *arguments: str) -> None:
        machine.run_isolated(["apt-get", "-qq", *arguments], env={"APT_CONFIG": str(self._apt / "apt.conf")})

    def _download(self, packages: Sequence[str]) -> None:
        try:
            self._apt_get("install", "--download-only", *packages)
        except MusterError as error:
            if len(packages) == 1:
                cause = str(error).partition("\n")[2]
                raise MusterError(f"cannot download {packages[0]} for {self._image.os}:\n{cause}") from error
            # They may conflict with each other and be meant for different hosts.
            for package in packages:
                self._download([package])

    def _publish(self) -> None:
        machine.make_folder(self.folder)
        index = self.folder / "Packages"
        listed = index.read_text(encoding="utf-8") if index.exists() else ""
        stanzas = []
        for archive in sorted((self._apt / "archives").glob("*.deb")):
            # apt spells an epoch's colon as %3a, which would be unescaped in a file: address.
            published = self.folder / archive.name.replace("%3a", "_")
            if f"Filename: ./{published.name}\n" not in listed:
                if not published.exists():
                    published.hardlink_to(archive)
                stanzas.append(_stanza(published))
        text = listed + "".join(stanzas)
        # apt asks for this form first, and prints an error for each form that is absent.
        machine.write_file(index.with_suffix(".xz"), lzma.compress(text.encode(), preset=0))
        machine.write_file(index, text)


def _stanza(package: Path) -> str:
    control = machine.run(["dpkg-deb", "--field", package]).rstrip("\n")
    digest = hashlib.sha256(package.read_bytes()).hexdigest()
    return f"{control}\nFilename: ./{package.name}\nSize: {package.stat().st_size}\nSHA256: {digest}\n\n"
