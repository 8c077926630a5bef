"""Azure's limits on requests, as token buckets."""

import math
import time
from collections.abc import Hashable
from typing import NamedTuple

from muster.clouds.azure.standin.refusal import Refusal


class Limit(NamedTuple):
    size: int
    each_minute: int


RESOURCE_WRITES = Limit(size=12, each_minute=4)
RESOURCE_READS = Limit(size=36, each_minute=12)
POLLS = Limit(size=45, each_minute=15)
LISTS = Limit(size=900, each_minute=300)
CREATIONS_OR_DELETIONS = Limit(size=1500, each_minute=500)


def throttled(seconds: int) -> Refusal:
    # The words and the code of a quota refusal, as Azure may use them.
    message = "The server rejected the request because the quota of requests for this subscription is used up."
    return Refusal(429, "OperationNotAllowed", message, {"Retry-After": str(seconds)})


class Limits:
    def __init__(self) -> None:
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def spend(self, limit: Limit, subject: Hashable) -> None:
        (size, each_minute), now = limit, time.monotonic()
        tokens, since = self._buckets.get((limit, subject), (size, now))
        tokens = min(size, tokens + (now - since) * each_minute / 60)
        if tokens < 1:
            raise throttled(math.ceil((1 - tokens) * 60 / each_minute))
        self._buckets[limit, subject] = tokens - 1, now
