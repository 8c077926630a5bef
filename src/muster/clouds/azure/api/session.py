"""The control node's connection."""

from muster.clouds.azure.api import require
from muster.clouds.azure.api.arm import Arm
from muster.clouds.azure.settings import section, settings
from muster.plan.local import LocalContext


def open_arm(context: LocalContext) -> Arm:
    require("azure.mgmt.resource.resources")
    azure = section(context.cluster)
    secret = context.reveal(azure.credential.secret) if azure.credential.secret else ""
    trusted = azure.ca_file and str(context.path_of(azure.ca_file))
    return Arm(settings(context.cluster, azure.credential, secret, context.options.lab) | {"ca_file": trusted})
