"""Keeps track of the clusters under `additional_clusters:`."""

from muster.subject import Planners, Subject


class ClustersSubject(Subject):
    name = "clusters"

    def planners(self) -> Planners:
        from muster.subjects.clusters.plan import PLANNER

        return (PLANNER,)
