"""Reads a cluster template into the records that a CycleCloud server keeps. Of expressions it knows only literals."""

import math
import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

Record = dict[str, Any]
_HEADING = re.compile(r"(?P<brackets>\[+)\s*(?P<kind>[\w-]+)\s*(?P<name>[^\[\]]*?)\s*\]+\s*(#.*)?")
_ENTRY = re.compile(r"^[ \t]*(?:([\w.-]+)[ \t]*(:?=)[ \t]*('''(?s:.*?)'''|.*)|(\S.*))", re.MULTILINE)
_ITEM = re.compile(r'\s*("[^"]*"|[^",#]*)\s*(,|#.*|$)')
_SPEC = re.compile(r"(?:(?P<SourceLocker>.+)/)?(?P<Project>[^:]+):(?P<Spec>[^:]+)(?::(?P<Version>.+))?")
_PARTS = {"volume": "Volumes", "network-interface": "NetworkInterfaces", "input-endpoint": "InputEndpoints"}


class TemplateError(ValueError):
    pass


@dataclass
class Parsed:
    cluster: Record = field(default_factory=dict)
    nodes: dict[str, Record] = field(default_factory=dict)
    arrays: dict[str, Record] = field(default_factory=dict)


def key_in(record: Mapping[str, Any], key: str) -> str:
    return next((name for name in record if name.lower() == key.lower()), key)


def get(record: Mapping[str, Any], dotted: str, default: Any = None) -> Any:
    value: Any = record
    for part in dotted.split("."):
        value = value.get(key_in(value, part)) if isinstance(value, Mapping) else None
    return default if value is None else value


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> Record:
    """None in `top` cancels what `base` has."""
    merged = deepcopy(dict(base))
    for name, value in top.items():
        key = key_in(merged, name)
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            merged[key] = overlay(merged[key] if isinstance(merged.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


def parse(text: str, section: str, parameters: Mapping[str, Any]) -> Parsed:
    """The arrays are given as written. `inherited` resolves them."""
    parsed, found, inside = Parsed(), False, False
    node: Record = {}
    target: Record = {}
    for entry in _ENTRY.finditer(text):
        key, operator, value, other = entry.groups()
        if key and inside:
            *parents, last = key.split(".")
            holder = _descend(target, parents)
            holder[key_in(holder, last)] = _value(value.strip(), operator == ":=", parameters)
        elif other and not other.startswith("#"):
            if not (heading := _HEADING.fullmatch(other.strip())):
                raise TemplateError(f"cannot read the line {other!r}")
            depth, kind, name = len(heading["brackets"]), heading["kind"].lower(), heading["name"]
            if depth == 1:
                inside = kind == "cluster" and name.lower() == section.lower()
                found, target = found or inside, parsed.cluster
            elif inside and depth == 2 and kind in ("node", "nodearray"):
                node = target = (parsed.nodes if kind == "node" else parsed.arrays).setdefault(name, {})
            elif inside:
                target = _subsection(node, kind, name)
    if not found:
        raise TemplateError(f"the template has no [cluster {section}]")
    return parsed


def inherited(record: Record, nodes: Mapping[str, Record], base: Record | None = None) -> Record:
    merged = get(nodes, "defaults", {}) if base is None else base
    names = get(record, "Extends", [])
    for name in names if isinstance(names, list) else [names]:
        if key_in(nodes, name) not in nodes:
            raise TemplateError(f"there is no node {name} to extend")
        merged = overlay(inherited(nodes[key_in(nodes, name)], nodes, merged), {"Abstract": None})
    merged = overlay(merged, record)
    specs = get(merged, "ClusterInitSpecs", {}).values()
    for order, spec in enumerate(sorted(specs, key=lambda spec: spec.get("Order", math.inf))):
        spec["Order"] = 1000 + order
    return merged


def _descend(record: Record, path: list[str]) -> Record:
    for part in path:
        record = record.setdefault(key_in(record, part), {})
        if not isinstance(record, dict):
            raise TemplateError(f"{part} is both a value and a section")
    return record


def _subsection(node: Record, kind: str, name: str) -> Record:
    if kind == "configuration":
        return _descend(node, ["Configuration", *filter(None, name.split("."))])
    if kind in _PARTS:
        part = _descend(node, [_PARTS[kind], name])
        part["Name"] = name
        return part
    if kind != "cluster-init" or not (spec := _SPEC.fullmatch(name)):
        raise TemplateError(f"unknown section [[[{kind} {name}]]]")
    part = _descend(node, ["ClusterInitSpecs", f"{spec['Project']}:{spec['Spec']}"])
    part |= {"Name": name, **spec.groupdict()}
    return part


def _value(text: str, raw: bool, parameters: Mapping[str, Any]) -> Any:
    if text.startswith("'''"):
        return text[3:-3]
    if raw and text == "undefined":
        return None
    if reference := re.fullmatch(r"\$\{?(\w+)\}?", text):
        return get(parameters, reference[1])
    if "$" in text.partition("#")[0]:
        raise TemplateError(f"the stand-in cannot work out {text}")
    items, position = [], 0
    while item := _ITEM.match(text, position):
        items.append(_literal(item[1].strip()))
        if item[2] != ",":
            return items if len(items) > 1 else items[0]
        position = item.end()
    raise TemplateError(f"cannot read the value {text}")


def _literal(text: str) -> Any:
    if text.startswith('"'):
        return text[1:-1]
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text) if "." in text else int(text)
    return text
