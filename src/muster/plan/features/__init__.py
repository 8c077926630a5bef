"""The subjects that plan work of their own, beyond their roles' resources and Slurm's files."""

from muster.plan.features import (
    accounting,
    azure,
    cloud,
    clusters,
    containers,
    cyclecloud,
    failover,
    gpu,
    images,
    job_rules,
    rest,
    storage,
    upgrade,
    upkeep,
)

FEATURES = (
    clusters.FEATURE,
    failover.FEATURE,
    storage.FEATURE,
    upkeep.FEATURE,
    gpu.FEATURE,
    job_rules.FEATURE,
    containers.FEATURE,
    accounting.FEATURE,
    cloud.FEATURE,
    cyclecloud.FEATURE,
    azure.FEATURE,
    rest.FEATURE,
    upgrade.FEATURE,
    images.FEATURE,
)
