"""The options that config.yml passes through to Slurm."""

from collections.abc import Mapping

from muster.slurm.options import Scope, canonical, slurm_value


def in_slurms_spelling(scope: Scope, options: Mapping[str, str]) -> dict[str, str]:
    """So that an admin's option replaces Muster's, whatever its case."""
    return {canonical(scope, key) or key: slurm_value(scope, key, value) for key, value in options.items()}
