"""The public Python names, each with its parameters or its value. `f().x` is the member x of what f returns."""

import ast
import dataclasses
import enum
import inspect
import pkgutil
import typing
from importlib import import_module

WHOLE_MODULES = ("muster.backends.protocol", "muster.errors", "muster.slurm")
SINGLE_NAMES = (
    "muster.backends.protocol.Pool",
    "muster.cli.main.app",
    "muster.cli.main.main",
    "muster.cli.main.run",
    "muster.importers.azhop.import_azhop",
    "muster.importers.azhop.import_azhop()",
    "muster.importers.slurm.import_slurm",
    "muster.importers.slurm.import_slurm()",
    "muster.lab.Lab",
    "muster.lab.LabHost",
    "muster.lab.standin.faults.Fault",
    "muster.lab.standin.launch.running_in",
    "muster.lab.standin.launch.running_in()",
    "muster.render.offline.render_site",
    "muster.site.load.read_site",
    "muster.site.load.read_site()",
)
_FIELD = object()


def _members(kind):
    """Its own public ones: not those that it has from Python's classes."""
    names = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for base in (base for base in kind.__mro__ if base.__module__.startswith("muster.")):
        names += vars(base)
    names += kind.__members__ if issubclass(kind, enum.Enum) else ()
    names += vars(kind("config.yml")) if kind.__name__ == "Lab" else ()
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def resolve(name):
    """Raises ImportError or AttributeError if the name is gone."""
    function, returns, member = name.partition("()")
    if returns:
        owner = typing.get_type_hints(resolve(function))["return"]
        if not member:
            return owner
    else:
        path, _, member = name.rpartition(".")
        owner = pkgutil.resolve_name(path)
    member = member.lstrip(".")
    if inspect.isclass(owner) and member in _members(owner):
        return getattr(owner, member, _FIELD)
    return getattr(owner, member)


def _is_plain(value):
    return value is None or type(value) in (bool, int, float, str) or (type(value) is tuple and not value)


def _parameters(function):
    for parameter in inspect.signature(function).parameters.values():
        marks = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**", parameter.KEYWORD_ONLY: "keyword "}
        default = repr(parameter.default) if _is_plain(parameter.default) else "..."
        if parameter.name != "self":
            name = marks.get(parameter.kind, "") + parameter.name
            yield name if parameter.default is parameter.empty else f"{name}={default}"


def describe(name):
    """A list of parameters for what can be called, text for a value that callers see, and else None."""
    found = resolve(name)
    if isinstance(found, enum.Enum):
        return f"equals {found.value}"
    if name.endswith(".exit_code"):
        return f"equals {found}"
    if name.endswith("()") or isinstance(found, enum.EnumType):
        return None
    if inspect.isclass(found) and issubclass(found, Exception):
        ours = issubclass(found, resolve("muster.errors.MusterError"))
        return "a MusterError" if ours else "a ValueError" if issubclass(found, ValueError) else "an Exception"
    if inspect.isclass(found) and typing.Protocol in found.__bases__:
        return None
    found = inspect.unwrap(found)
    if inspect.isfunction(found) or inspect.ismethod(found) or (inspect.isclass(found) and _is_ours(found)):
        return list(_parameters(found))
    return None


def _is_ours(kind):
    return kind.__module__.startswith("muster.")


def accepts_the_same_calls(released, today):
    """Parameters may be added if they are optional and come last, and a required one may gain a default."""

    def positional(parameters):
        return [item.partition("=")[0] for item in parameters if not item.startswith(("keyword ", "**"))]

    names_today = [item.partition("=")[0] for item in today]
    return (
        positional(today)[: len(positional(released))] == positional(released)
        and all(item in today or item in names_today for item in released)
        and all(item in released or "=" in item or item.startswith("*") for item in today)
    )


def _defined_in(name):
    module = import_module(name)
    for statement in ast.parse(inspect.getsource(module) if not hasattr(module, "__path__") else "").body:
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        words = [node.id for target in filter(None, targets) for node in ast.walk(target) if isinstance(node, ast.Name)]
        words += [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else []
        yield from (f"{name}.{word}" for word in words if not word.startswith("_"))
    for below in pkgutil.iter_modules(getattr(module, "__path__", ())):
        yield from _defined_in(f"{name}.{below.name}")


def table():
    names = []
    for name in (*SINGLE_NAMES, *(name for module in WHOLE_MODULES for name in _defined_in(module))):
        found = resolve(name)
        names += [name, *(f"{name}.{member}" for member in (_members(found) if inspect.isclass(found) else ()))]
    return {name: describe(name) for name in sorted(names)}
