"""The admin's own files."""

from collections.abc import Iterable
from typing import ClassVar

from muster.config.problems import Problem
from muster.config.under_jobs import KeyRule
from muster.site.checks.common import repeats
from muster.site.model import Cluster
from muster.slurm.version import SlurmVersion
from muster.subject import Roles, Subject
from muster.subjects.files.config import FileKeys, files_of


class FilesSubject(Subject):
    name = "files"
    cluster_keys = FileKeys
    under_jobs: ClassVar = {KeyRule.SAFE: "files.{path,source,mode,owner,group,hosts}"}

    def check(self, cluster: Cluster, version: SlurmVersion | None) -> Iterable[Problem]:
        return repeats((file.path for file in files_of(cluster)), ("files",), "path", "keep one")

    def roles(self) -> Roles:
        from muster.subjects.files.resources import ROLE

        return (ROLE,)
