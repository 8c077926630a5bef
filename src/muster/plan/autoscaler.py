"""What the autoscaler on the controller reported."""

import json
from collections.abc import Mapping
from typing import Any

from muster.plan.situation import Situation
from muster.render.roles.cloud import SERVICE


def autoscaler_status(situation: Situation) -> Mapping[str, Any]:
    """Empty if it did not answer. Its `images` are those of each queue's VMs, by node."""
    answer = situation.answers.get(SERVICE)
    return json.loads(answer.output) if answer and answer.status == 0 else {}
