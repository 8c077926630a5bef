"""The entry point for work that plugin_utils/direct.py sends. It imports the files of this folder from memory."""

from __future__ import annotations

import json
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "muster_module_utils"


class _Importer:
    def __init__(self, sources: dict[str, str]) -> None:
        named = {f"{_PACKAGE}.{name}": text for name, text in {"__init__": "", **sources}.items()}
        self._sources = {name.removesuffix(".__init__"): text for name, text in named.items()}
        self._packages = self._sources.keys() - named.keys()

    def find_spec(self: Any, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=name in self._packages) if name in self._sources else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources[module.__name__], module.__name__, "exec", dont_inherit=True), vars(module))


def serve(sources: dict[str, str], handler: str, request: str, mark: str) -> None:
    sys.meta_path.insert(0, _Importer(sources))
    module, _, name = handler.partition(":")
    work = getattr(import_module(f"{_PACKAGE}.{module}"), name)
    answer = import_module(f"{_PACKAGE}.exchange").answer
    print(mark + json.dumps(answer(work, request)))
