"""The subjects that plan work of their own, beyond their roles' resources and Slurm's files."""

from muster.plan.features import accounting, azure, cloud, containers, cyclecloud, gpu, images, rest

FEATURES = (
    gpu.FEATURE,
    containers.FEATURE,
    accounting.FEATURE,
    cloud.FEATURE,
    cyclecloud.FEATURE,
    azure.FEATURE,
    rest.FEATURE,
    images.FEATURE,
)
