"""Azure's REST API, through its SDK. `driver` runs on the controller; `observe`, `reconcile` and `bootstrap` do not."""

from importlib.util import find_spec

from muster.errors import MusterError


def require(*modules: str) -> None:
    for module in modules:
        try:
            found = find_spec(module)
        except ModuleNotFoundError:
            found = None
        if found is None:
            raise MusterError(f"azure: needs Azure's SDK, and {module} is missing; run pip install 'muster-hpc[azure]'")


require("azure.identity", "azure.mgmt.compute")
