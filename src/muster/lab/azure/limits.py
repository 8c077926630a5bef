"""Azure's limits on requests: token buckets, each given as its size and what flows in each minute."""

import math
import time
from collections.abc import Hashable

from muster.lab.azure.refusal import Refusal

RESOURCE_WRITES = 12, 4
RESOURCE_READS = 36, 12
POLLS = 45, 15
LISTS = 900, 300
CREATIONS_OR_DELETIONS = 1500, 500


def throttled(seconds: int) -> Refusal:
    # The words and the code of a quota refusal, as Azure may use them.
    message = "The server rejected the request because the quota of requests for this subscription is used up."
    return Refusal(429, "OperationNotAllowed", message, {"Retry-After": str(seconds)})


class Limits:
    def __init__(self) -> None:
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def spend(self, limit: tuple[int, int], subject: Hashable) -> None:
        (size, each_minute), now = limit, time.monotonic()
        tokens, since = self._buckets.get((limit, subject), (size, now))
        tokens = min(size, tokens + (now - since) * each_minute / 60)
        if tokens < 1:
            raise throttled(math.ceil((1 - tokens) * 60 / each_minute))
        self._buckets[limit, subject] = tokens - 1, now
