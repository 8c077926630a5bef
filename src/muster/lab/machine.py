"""The machine that a lab runs on: its privileges, its programs and its Debian mirror."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from muster.errors import MusterError

Progress = Callable[[str], object]

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ISOLATE = ("setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child")
"""Put before a program, so that its children and mounts all vanish when it or this process ends, even by SIGKILL."""
DEFAULT_MIRROR = "http://deb.debian.org/debian"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGES_TO_RUN = {"ip": "iproute2", "ssh": "openssh-client", "nsenter": "util-linux"}
PACKAGES_TO_BUILD = {"mmdebstrap": "mmdebstrap", KEYRING: "debian-archive-keyring"}


def require_root(action: str) -> None:
    if sys.platform != "linux":
        raise MusterError(f"cannot {action}: a lab needs Linux; run it in a Linux virtual machine")
    if os.geteuid() != 0:
        raise MusterError(f"cannot {action}: a lab's namespaces, mounts and cgroups need root; run it with sudo")


def sudo_caller() -> tuple[int, int] | None:
    """The user and group id of the ordinary user on whose behalf this process is root."""
    uid, gid = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    return (int(uid), int(gid)) if uid.isdecimal() and gid.isdecimal() and int(uid) else None


def run(argv: Sequence[str | Path], *, stdin: str = "", env: Mapping[str, str] = {}, check: bool = True) -> str:
    """Run one of the machine's programs and return its output."""
    words = [str(word) for word in argv]
    environment = {**os.environ, "PATH": SYSTEM_PATH, "LC_ALL": "C", **env}
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, errors="replace", env=environment, umask=0o022
        )
    except OSError as error:
        raise MusterError(f"the lab cannot run {words[0]}: {error.strerror}") from error
    if check and done.returncode != 0:
        raise MusterError(f"`{' '.join(words)}` failed:\n{last_lines(done.stdout + done.stderr)}")
    return done.stdout


def run_isolated(argv: Sequence[str | Path], *, env: Mapping[str, str] = {}) -> str:
    return run([*ISOLATE, *argv], env=env)


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(f"  {line}" for line in text.strip().splitlines()[-count:])


@contextmanager
def locked(path: Path, *, shared: bool = False, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold a lock on a folder, against threads as well as processes. It ends with its holder."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            waiting()
            fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> Path:
    """Make a folder and its parents, readable by all whatever the umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)
    return path


def write_file(path: Path, content: str | bytes, mode: int = 0o644) -> Path:
    """Replace a file in one step, so that no reader sees half of it."""
    draft = make_folder(path.parent) / f".{path.name}.{os.urandom(4).hex()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        os.fchmod(file.fileno(), mode)
        file.write(content.encode() if isinstance(content, str) else content)
    return draft.replace(path)


def link(path: Path, target: str) -> None:
    make_folder(path.parent)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def make_ssh_key(path: Path, comment: str = "") -> None:
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", comment, "-f", path])


def remove_tree(path: Path) -> None:
    run(["rm", "-rf", "--one-file-system", "--", path])


def install_missing(package_of: Mapping[str, str], progress: Progress) -> None:
    """Install the package of each program or file that the machine lacks."""

    def missing() -> list[str]:
        return [
            package
            for need, package in package_of.items()
            if not (os.path.exists(need) if need.startswith("/") else shutil.which(need, path=SYSTEM_PATH))
        ]

    if not missing():
        return
    if not shutil.which("apt-get", path=SYSTEM_PATH):
        raise MusterError(f"cannot install {', '.join(missing())} without apt; use a machine with Debian or Ubuntu")
    with locked(Path("/var/lib/apt")):
        if packages := missing():
            progress(f"Installing {', '.join(packages)} on this machine")
            # One broken third-party source fails the update, yet the install may well succeed.
            run(["apt-get", "update"], check=False)
            options = ["--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"]
            run(["apt-get", "install", *options, *packages], env={"DEBIAN_FRONTEND": "noninteractive"})


def debian_mirror() -> str:
    return choose_mirror(run(["apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)"], check=False))


def choose_mirror(index_targets: str) -> str:
    """The first of the machine's sources that is Debian's main archive on the network."""
    for line in index_targets.splitlines():
        label, _, uri = line.partition("|")
        if label == "Debian" and uri.startswith(("http://", "https://")):
            return uri.rstrip("/")
    return DEFAULT_MIRROR


def apt_network_settings() -> str:
    """How the machine's apt reaches its mirror (proxies, date checks), as apt.conf lines."""
    wanted = ("acquire::http", "acquire::check-", "acquire::retries", "acquire::forceipv")
    lines = run(["apt-config", "dump", "--no-empty"]).splitlines()
    return "".join(f"{line}\n" for line in lines if line.lower().startswith(wanted))
