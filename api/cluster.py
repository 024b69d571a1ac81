"""Runtimes on many machines, which Ray places and restarts. It needs the extra `cluster`."""

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.handle import Cluster, WorkerInfo

__all__ = ["Cluster", "ClusterError", "WorkerInfo"]
