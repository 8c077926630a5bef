"""The frame that all of Muster's modules share."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from .exchange import Handler, answer


def serve(handler: Handler, read_only: bool = False) -> None:
    spec = {"request": {"type": "str", "required": True, "no_log": True}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=read_only)
    result = answer(handler, module.params["request"])
    if "msg" in result:
        module.fail_json(**result)
    module.exit_json(changed=False, **result)
