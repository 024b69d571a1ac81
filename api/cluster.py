"""Runtimes on many machines, which Ray places and restarts. It needs the extra `cluster`."""

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.fleet import WorkerInfo
from greenroom._cluster.handle import Cluster

__all__ = ["Cluster", "ClusterError", "WorkerInfo"]
