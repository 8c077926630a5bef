"""The control node's connection."""

from muster.backends.azure import require
from muster.backends.azure.arm import Arm
from muster.backends.context import Context
from muster.render.azure import section, settings


def open_arm(context: Context) -> Arm:
    require("azure.mgmt.resource.resources")
    azure = section(context.cluster)
    secret = context.reveal(azure.credential.secret) if azure.credential.secret else ""
    trusted = azure.ca_file and str(context.path_of(azure.ca_file))
    return Arm(settings(context.cluster, azure.credential, secret, context.options.lab) | {"ca_file": trusted})
