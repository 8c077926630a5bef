"""What exists of a cluster's images, on this machine and in galleries."""

import os

from muster.errors import InputError, MusterError
from muster.plan.local import LocalContext
from muster.subjects.images.build import store
from muster.subjects.images.declared import builder_of, node_images
from muster.subjects.images.interfaces import image_cloud
from muster.subjects.images.survey import Folder, Survey, gallery_queues

_LARGEST_ROLE = 16 * 2**20


def observe(context: LocalContext) -> Survey:
    cluster, images = context.cluster, node_images(context.cluster)
    if context.options.playbook == "destroy":
        return Survey()
    local = (image for image in images if builder_of(cluster, image) == "local")
    survey = Survey(
        on_disk={image.name: store.versions(store.folder_of(context, image)) for image in local},
        roles={name: _role(context, name) for image in images for name in image.roles},
    )
    cloud = image_cloud(cluster)
    if not cloud.is_set_up(cluster) or not (cloud.has_gallery(cluster) or gallery_queues(cluster)):
        return survey
    survey = cloud.survey(context, survey)
    lacking = [queue for queue, image in survey.boots.items() if image is None]
    if cluster.scheduler_is_external and lacking:
        why = survey.remarks.get(lacking[0]) or next(iter(survey.troubles.values()))
        raise MusterError(f"the queue {lacking[0]} has no image to boot: {why}")
    return survey


def _role(context: LocalContext, name: str) -> Folder:
    folder = context.path_of(name)
    if not any(folder.glob("tasks/main.y*ml")):
        raise InputError(f"images: {folder} is not a role, as it has no tasks/main.yml; paths start at config.yml")
    paths = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and ".git" not in path.relative_to(folder).parts
    ]
    try:
        if sum(path.stat().st_size for path in paths) > _LARGEST_ROLE:
            raise InputError(f"images: the role {name} is larger than 16 MiB; ship its large files as a package")
        return {str(path.relative_to(folder)): (os.access(path, os.X_OK), path.read_bytes()) for path in paths}
    except OSError as error:
        raise InputError(f"images: cannot read {error.filename}: {error.strerror}") from None
