"""Shell text for the check, run and undo of a change to SELinux. Each does nothing where SELinux is off."""

_IS_OFF = "selinuxenabled 2>/dev/null || exit 0"
Scripts = tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]


def _scripts(check: str, run: str, undo: str, mark: str) -> Scripts:
    """The mark says that Muster made the change."""
    marked = check, f"{run} && touch {mark}", f"[ ! -e {mark} ] || {{ {undo} && rm {mark}; }}"
    first, second, third = (("sh", "-c", f"{_IS_OFF}; {script}") for script in marked)
    return first, second, third


def boolean(name: str) -> Scripts:
    turn = f"setsebool -P {name}"
    return _scripts(
        f"getsebool {name} | grep -q ' on$'", f"{turn} on", f"{turn} off", f"/var/lib/muster/selinux-{name}"
    )


def module(path: str) -> Scripts:
    """Of a .cil file. `semodule --list` takes seconds, so the check only compares the file with the mark."""
    name = path.rpartition("/")[2].removesuffix(".cil")
    mark = f"/var/lib/muster/selinux-{name}"
    return _scripts(f"[ -e {mark} ] && [ ! {path} -nt {mark} ]", f"semodule -i {path}", f"semodule -r {name}", mark)
