"""An import's config.yml as text, checked as any other would be."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from io import StringIO
from typing import Any

import yaml

from muster.config.problems import ConfigError
from muster.errors import InputError
from muster.site.load import load
from muster.site.model import Site

_ONE_LINE = 100
_SPACED = frozenset({"nodes", "topology", "queues", "slurm", "cgroup", "images", "storage", "users", "cyclecloud"})


@dataclass(frozen=True)
class Imported:
    text: str
    remarks: tuple[str, ...]
    """All that was translated, left out or needs a look."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str) and re.fullmatch("0|[1-9][0-9]{0,17}", data):
            data = int(data)
        node: yaml.Node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode):
            node.flow_style = len(str(data)) <= _ONE_LINE
        return node


def _section(key: str, value: Any) -> str:
    dumper = _Dumper(StringIO(), sort_keys=False)
    node = dumper.represent_data({key: value})
    assert isinstance(node, yaml.MappingNode)
    node.flow_style = False
    if key in _SPACED:
        node.value[0][1].flow_style = False
    text: str = yaml.serialize(node, Dumper=_Dumper, width=2**30, allow_unicode=True)
    return f"\n{text}" if key in _SPACED else text


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the keys that have nothing to say."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def checked_text(
    config: Mapping[str, Any], source: str, place_of: Callable[[str, str], str] = lambda key_path, cause: ""
) -> tuple[str, Site]:
    """`place_of` gives the file and line of the source that a refused key came from, if it knows them."""
    text = "".join(_section(key, value) for key, value in given(config).items())
    try:
        return text, load(text.encode(), "imported")
    except ConfigError as error:
        causes = ""
        for message in (message for message in str(error).splitlines() if ": warning: " not in message):
            cause = re.sub(r"^imported:[0-9]+: ", "", message)
            place = place_of(cause.partition(": ")[0], cause)
            causes += f"\n  {place}: {cause}" if place else f"\n  {cause}"
        raise InputError(
            f"{source}: config.yml cannot express this site; mend it there and import again:{causes}"
        ) from None


def finish(config: Mapping[str, Any], remarks: Iterable[str], source: str) -> Imported:
    return Imported(checked_text(config, source)[0], tuple(dict.fromkeys(remarks)))
