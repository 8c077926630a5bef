"""The entry point for work that plugin_utils/direct.py sends. It imports the files of this folder from memory."""

from __future__ import annotations

import contextlib
import json
import marshal
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

_PACKAGE = "muster_module_utils"


def _compiled(name: str, source: str, cache: str) -> CodeType:
    """Compiling is a third of a call's work. The cache's parent is only on hosts that have had an apply."""
    path = f"{cache}/{name}.{sys.implementation.cache_tag}"
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open(path, "rb") as kept:
        known, code = marshal.loads(kept.read())
        if known == source and isinstance(code, CodeType):
            return code
    fresh: CodeType = compile(source, name, "exec", dont_inherit=True)
    with contextlib.suppress(OSError):
        if not os.path.isdir(cache):
            os.mkdir(cache, 0o700)
        with open(draft := f"{path}.{os.getpid()}", "wb") as file:
            marshal.dump((source, fresh), file)
        os.replace(draft, path)
    return fresh


class _Importer:
    def __init__(self, sources: dict[str, str], cache: str) -> None:
        self._cache = cache
        named = {f"{_PACKAGE}.{name}": text for name, text in {"__init__": "", **sources}.items()}
        self._sources = {name.removesuffix(".__init__"): text for name, text in named.items()}
        self._packages = self._sources.keys() - named.keys()

    def find_spec(self: Any, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=name in self._packages) if name in self._sources else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(_compiled(module.__name__, self._sources[module.__name__], self._cache), vars(module))


def serve(sources: dict[str, str], handler: str, request: str, mark: str, cache: str) -> None:
    sys.meta_path.insert(0, _Importer(sources, cache))
    module, _, name = handler.partition(":")
    work = getattr(import_module(f"{_PACKAGE}.{module}"), name)
    answer = import_module(f"{_PACKAGE}.exchange").answer
    print(mark + json.dumps(answer(work, request)))
