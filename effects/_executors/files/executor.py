"""The executor of file requests."""

import os
from typing import Literal, TypeAlias

from greenroom.effects._executors.files.paths import Root, failure
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.request import EffectRequest

Symlinks: TypeAlias = Literal["follow_reads", "no_follow", "reject"]


class Files(EffectExecutor):
    """Reads, lists, searches and, if `confinement` allows, changes the files under `root`."""

    kinds = ()

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        confinement: Confinement,
        symlinks: Symlinks = "follow_reads",
        prefix: str = "",
    ) -> None:
        self.root = Root(root)
        self.confinement = confinement

    async def perform(self, request: EffectRequest, work: Work) -> ToolOutput:
        """It has no kinds yet."""
        raise failure(f"no executor performs {request.kind}")
