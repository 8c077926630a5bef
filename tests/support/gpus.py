"""Telling which stand-in GPUs a process may use. Opening one gives ENXIO if it may, and EPERM if it may not."""

import re
import shlex

PROBE = 'for card in /dev/nvidia[0-9]; do true < "$card"; done 2>&1; true'
RUN_PROBE = f"sh -c {shlex.quote(PROBE)}"


def open_cards(output, total=8):
    verdicts = dict(re.findall(r"/dev/nvidia(\d): (No such device or address|Operation not permitted)", output))
    assert len(verdicts) == total, output
    return {int(card) for card, verdict in verdicts.items() if verdict.startswith("No such")}
