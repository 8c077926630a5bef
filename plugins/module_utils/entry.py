"""The frame that all of Muster's modules share."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .process import HostError


def serve(handler: Callable[[dict[str, Any]], Any], read_only: bool = False) -> None:
    """Request and reply are JSON text: Ansible would otherwise inspect and tag every value in them."""
    spec = {"request": {"type": "str", "required": True, "no_log": True}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=read_only)
    try:
        reply = handler(json.loads(module.params["request"]))
    except (HostError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, reply=json.dumps(reply))
