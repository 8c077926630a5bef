"""The steps of a build, as they run inside the image. Both builders start them as `python3 ARCHIVE STEP`."""

from __future__ import annotations

import base64
import glob
import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from typing import Any

from ansible_collections.muster.hpc.plugins.module_utils import files, packages
from ansible_collections.muster.hpc.plugins.module_utils.convergence import converge
from ansible_collections.muster.hpc.plugins.module_utils.process import HostError, attempt, run

from . import image_seal

MANIFEST = "/etc/muster/image.json"
_MODULES = {"nvidia": ("nvidia", "nvidia-current", "nvidia-current-open"), "amd": ("amdgpu",)}
_QUIET_APT = {"DEBIAN_FRONTEND": "noninteractive"}


def main() -> None:
    archive, step = sys.argv
    with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for entry in zipped.infolist():
            os.chmod(zipped.extract(entry, folder), entry.external_attr >> 16)
        try:
            getattr(_Build(json.loads(zipped.read("job.json")), folder), step)()
        except (HostError, OSError) as error:
            sys.exit(str(error))


def _say(text: str) -> None:
    print(text, flush=True)


def _shown(argv: list[str], doing: str, **options: Any) -> None:
    """Its output goes to the log as it comes."""
    _say(f"-- {doing}")
    if status := subprocess.run(argv, stdin=subprocess.DEVNULL, check=False, **options).returncode:
        raise HostError(f"{doing} failed with status {status}")


def _natural(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


class _Build:
    def __init__(self, job: dict[str, Any], folder: str) -> None:
        self._job, self._folder = job, folder
        self._env = {**os.environ, **_QUIET_APT, "LC_ALL": "C.UTF-8", "MUSTER_IMAGE": job["name"]}

    def node(self) -> None:
        self._converge(self._job["node"])
        if self._job["upgrade"]:
            packages.manager().upgrade()

    def driver(self) -> None:
        try:
            self._converge(self._job["driver"])
        except HostError:
            for log in glob.glob("/var/lib/dkms/*/*/build/make.log"):
                _say(files.read_text(log)[-2000:])
            raise

    def site(self) -> None:
        if self._job["roles"]:
            self._roles()
        self._scripts("scripts", "the script")

    def seal(self) -> None:
        listing = run(["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Version}\\n"])
        rows = (line.split() for line in listing.splitlines())
        manifest = {key: self._job[key] for key in ("name", "version", "fingerprint")}
        manifest["packages"] = {row[1]: row[2] for row in rows if row[0] == "installed"}
        files.write([files.Content(MANIFEST, json.dumps(manifest, indent=1).encode())])
        image_seal.generalise(self._job["build_only"], self._job["login"])
        if found := image_seal.secrets("/", [*self._job["not_secret"], f"{self._folder}/*"]):
            remedy = "Have the script that makes it remove it, or list its path under not_secret"
            raise HostError("\n".join([*found[:15], f"an image must hold no secret. {remedy}"]))

    def test(self) -> None:
        checks = self._job["checks"]
        _say(run(["munged", "--version"]).strip())
        if checks["slurmd"]:
            _say(said := run([checks["slurmd"], "-V"]).strip())
            if checks["releases"] and not any(f" {release}." in said for release in checks["releases"]):
                raise HostError(
                    f"{said} cannot join the controller, which takes {', '.join(sorted(checks['releases']))}"
                )
        for program in checks["programs"]:
            _say(run([program, "--version"]).strip())
        if checks["gpu"]:
            self._test_module(_MODULES[checks["gpu"]])
        self._scripts("tests", "the test")

    def manifest(self) -> None:
        """Packed, since a build VM's answers are short."""
        sys.stdout.write(base64.b64encode(lzma.compress(files.read(MANIFEST) or b"")).decode())

    @staticmethod
    def _converge(states: list[list[Any]]) -> None:
        for role, state in states:
            _say(f"-- the role {role}")
            for change in converge({"role": role, "state": state}):
                _say(change)

    def _scripts(self, kind: str, noun: str) -> None:
        for index, name in enumerate(self._job[kind]):
            _shown([f"{self._folder}/{kind}/{index}"], f"{noun} {name}", env=self._env, cwd="/")

    def _roles(self) -> None:
        """With the image's own Ansible, which goes again unless it was there."""
        apt = packages.Apt()
        borrowed = not apt.installed(["ansible-core"])
        if borrowed:
            apt.install(["ansible-core"])
        roles = [f"{self._folder}/roles/{os.path.basename(name.rstrip('/'))}" for name in self._job["roles"]]
        play = {
            "hosts": "localhost",
            "connection": "local",
            "vars": {"muster_image": self._job["name"]},
            "roles": roles,
        }
        files.write([files.Content(f"{self._folder}/play.yml", json.dumps([play]).encode())])
        env = {**self._env, "ANSIBLE_HOME": self._folder, "ANSIBLE_REMOTE_TMP": self._folder}
        argv = ["ansible-playbook", "--inventory", "localhost,", "-e", "ansible_python_interpreter=/usr/bin/python3"]
        _shown([*argv, "play.yml"], f"the roles {', '.join(self._job['roles'])}", env=env, cwd=self._folder)
        if borrowed:
            run(["apt-get", "-q", "-y", "purge", "--auto-remove", "ansible-core"], env=_QUIET_APT)

    @staticmethod
    def _test_module(names: tuple[str, ...]) -> None:
        kernels = sorted((path.partition("-")[2] for path in glob.glob("/boot/vmlinuz-*")), key=_natural)
        if not kernels:
            raise HostError("the image has no kernel for its GPU driver")
        for name in names:
            found = attempt(["modinfo", "--set-version", kernels[-1], "--field", "vermagic", name])
            if found.stdout.startswith(f"{kernels[-1]} "):
                return _say(f"{name} is built for {kernels[-1]}")
        raise HostError(f"the image has no module {names[0]} for its kernel, {kernels[-1]}")
