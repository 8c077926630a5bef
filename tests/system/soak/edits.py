"""Draws the next config.yml."""

import json
from collections import defaultdict
from copy import deepcopy
from typing import NamedTuple

from tests.system.soak import site
from tests.system.soak.keys import all_keys, settable
from tests.system.soak.values import COMPANIONS, RISKY, STARTS, values_of

_WEIGHTS = {"slurm": 45, "queues.slurm": 10, "nodes.slurm": 5, "cgroup": 5, "queues": 10, "nodes": 10, "accounting": 2}
"""How often each part of the file is drawn. Any other top-level key has 1."""
_RISKY_SHARE = 0.22
_TRIES = 12
_MOST_DIFFERENCES = 16
"""At this distance from the first file every edit is an undo, so the site stays one on which jobs run."""


class Edit(NamedTuple):
    kind: str
    config: dict
    text: str
    keys: tuple = ()


class Editor:
    def __init__(self, system, random):
        self._system, self._random = system, random
        self._parts, self._decks = defaultdict(list), defaultdict(list)
        for key in settable():
            self._parts[key.parent if key.parent in _WEIGHTS else key.path.partition(".")[0]].append(key)

    def draw(self, config):
        """An edit that changes the file, passes `muster validate` and admits the judge."""
        random = self._random
        while True:
            if random.random() < (len(_differences(config)) / _MOST_DIFFERENCES) ** 2:
                edit = self._first_good(config, self._undo)
            else:
                (draw,) = random.choices([self._set_some, self._remove, self._remove_node], [82, 14, 4])
                edit = self._first_good(config, draw)
            if edit:
                return edit

    def _first_good(self, config, draw):
        for _ in range(_TRIES):
            edit = draw(deepcopy(config))
            if edit and edit.config != config and self._is_good(edit.config):
                return edit
        return None

    def _is_good(self, config):
        return not site.objection(config, self._system) and site.admits_the_judge(config)

    def _set(self, config, key):
        return self._first_good(config, lambda copy: self.set_unchecked(copy, key))

    def set_unchecked(self, config, key):
        value = deepcopy(self._random.choice(values_of(key)))
        section, place = self._section(config, key.parent)
        section[key.name] = value
        text = f"{place}{key.name}: {json.dumps(value)}"
        if (options := COMPANIONS.get(key.path) or COMPANIONS.get(key.parent)) and self._random.random() < 0.5:
            config.setdefault("slurm", {}).update(options)
            text += f" with {json.dumps(options)}"
        if key.parent.endswith(".budget") and self._random.random() < 0.5:
            for queue in config["queues"]:
                queue["max_time"] = "2h"
            text += " with max_time in each queue"
        return Edit("edit", config, text, (key.path,))

    def _set_some(self, config):
        """Sometimes two at once, so that a rollback has a good change to take back with the bad one."""
        first = self._set(config, self._deal())
        second = first and self._random.random() < 0.3 and self._set(first.config, self._deal())
        return (
            Edit("edit", second.config, f"{first.text}; {second.text}", first.keys + second.keys) if second else first
        )

    def _deal(self):
        """No key of a part comes twice before all have come once."""
        (part,) = self._random.choices(list(self._parts), [_WEIGHTS.get(part, 1) for part in self._parts])
        keys = self._parts[part]
        if self._random.random() < _RISKY_SHARE:
            part, keys = None, [all_keys()[path] for path in RISKY.split()]
        deck = self._decks[part]
        if not deck:
            deck += self._random.sample(keys, len(keys))
        return deck.pop()

    def _section(self, config, path):
        """The mapping at a path, which is made if need be, and where it is. Of a list, any item or a new one."""
        if not path:
            return config, ""
        key = all_keys()[path]
        parent, place = self._section(config, key.parent)
        if key.kind == "section":
            if key.name not in parent:
                parent[key.name] = self._new(path)
            return parent[key.name], f"{place}{key.name}."
        items = parent.setdefault(key.name, [])
        if not items or self._random.random() < 0.2:
            items.append(self._new(path))
        item = self._random.choice(items)
        return item, f"{place}{key.name}[{_label(item)}]."

    def _new(self, path):
        required = (key for key in settable() if key.parent == path and key.required)
        drawn = {key.name: self._random.choice(values_of(key)) for key in required}
        return deepcopy(drawn | self._random.choice(STARTS.get(path, [{}])))

    def _remove(self, config):
        members = list(_members(config, ""))
        weights = [
            4 if isinstance(member, int) or member in ("features", "Licenses") else 1 for _, member, _ in members
        ]
        ((holder, member, place),) = self._random.choices(members, weights)
        del holder[member]
        return Edit("edit", config, f"remove {place}")

    def _remove_node(self, config):
        node = self._random.choice(site.NODES)
        config["nodes"] = [group for group in config.get("nodes", []) if site.names(group["names"]) != [node]]
        config.pop("topology", None)
        for queue in config["queues"]:
            queue["nodes"] = [name for name in site.names(queue.get("nodes", [])) if name != node]
        config["queues"] = [queue for queue in config["queues"] if queue["nodes"]]
        return Edit("edit", config, f"remove the node {node}")

    def _undo(self, config):
        differences = _differences(config)
        chosen = self._random.sample(differences, min(len(differences), self._random.choice((1, 2, 4))))
        for path in chosen:
            now, first = (
                (config, site.FIRST) if len(path) == 1 else (config.setdefault("slurm", {}), site.FIRST["slurm"])
            )
            if path[-1] in first:
                now[path[-1]] = deepcopy(first[path[-1]])
            else:
                del now[path[-1]]
        return Edit("undo", config, f"undo {', '.join(map('.'.join, chosen))}")


def _differences(config):
    def differing(now, first):
        return [name for name in {**first, **now} if now.get(name) != first.get(name)]

    options = differing(config.get("slurm", {}), site.FIRST["slurm"])
    return [(name,) for name in differing(config, site.FIRST) if name != "slurm"] + [
        ("slurm", name) for name in options
    ]


def _label(item):
    return item.get("name") or item.get("names") or "" if isinstance(item, dict) else item


def _members(holder, place):
    """Every key and list item below this one: its holder, its key or index, and where it is."""
    for member, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        own = f"{place}.{member}".lstrip(".") if isinstance(holder, dict) else f"{place}[{_label(value)}]"
        yield holder, member, own
        if isinstance(value, dict | list):
            yield from _members(value, own)
