"""`make unit` samples what `make test` tries in full."""

import os
from itertools import count

QUICK = bool(os.environ.get("MUSTER_QUICK"))
STRIDE = 5 if QUICK else 1


def moments():
    """At which to kill a run, until one is past its end."""
    return count(0, STRIDE)
