"""The executor of file requests."""

from functools import partial
from typing import TypeAlias, get_args

from greenroom.effects._executors.files.changing.applying import apply
from greenroom.effects._executors.files.links import Symlinks
from greenroom.effects._executors.files.paths import Root, explained
from greenroom.effects._executors.files.reading import read
from greenroom.effects._executors.files.requests import ApplyPatch, ReadFile, Search, WriteFile
from greenroom.effects._executors.files.stopping import Stop, call_stoppable
from greenroom.effects._executors.files.tools import file_tools
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment, Ruling
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._tools.errors import Blocked

FileRequest: TypeAlias = ReadFile | Search | WriteFile | ApplyPatch

_READ_ONLY = "the sandbox is read-only, so no file can be changed"


class Files(EffectExecutor):
    """Reads, lists, searches and, if `confinement` allows, changes the files under `root`.

    With `symlinks="follow_reads"` a link that stays inside is followed to read, list or search.
    With "no_follow" it is only listed, and with "reject" not even that. Its tools' names start
    with `prefix`.
    """

    kinds = (ReadFile, Search, WriteFile, ApplyPatch)

    def __init__(
        self,
        root: Root,
        *,
        confinement: Confinement,
        symlinks: Symlinks = "follow_reads",
        prefix: str = "",
    ) -> None:
        if symlinks not in get_args(Symlinks):
            known = ", ".join(f'"{name}"' for name in get_args(Symlinks))
            raise ValueError(f"symlinks={symlinks!r}: give one of {known}.")
        self._root = root
        self.confinement = confinement
        self.tools = file_tools(prefix, may_write=confinement.may_write)
        self._symlinks = symlinks

    def assess(self, request: FileRequest, confinement: Confinement) -> Assessment:
        """Denies a change that the sandbox forbids, so that nobody is asked to approve it."""
        if _oversteps(request, confinement):
            return Assessment(ruling=Ruling.deny(_READ_ONLY))
        return Assessment()

    async def perform(self, request: FileRequest, work: Work) -> ToolOutput:
        """Act in a thread. A cancel stops it, and leaves a change either whole or not made."""
        if _oversteps(request, work.confinement):
            raise Blocked(_READ_ONLY)
        return await call_stoppable(work.host, partial(self._act, request, work.outlet))

    def _act(self, request: FileRequest, outlet: Outlet, stop: Stop) -> ToolOutput:
        if isinstance(request, ReadFile):
            return read(request, self._root, self._symlinks, outlet, stop)
        if isinstance(request, Search):
            return self._find(request, outlet, stop)
        return apply(request, self._root, outlet, stop)

    def _find(self, request: Search, outlet: Outlet, stop: Stop) -> ToolOutput:
        # These load RE2 and pathspec, which nothing else needs.
        from greenroom.effects._executors.files.finding import listing, queries, searching, walking

        with explained(request.path):
            walk = walking.Walk(request, self._root, self._symlinks, stop)
            if request.query is None:
                return listing.list_entries(request, walk)
            query = queries.Query(
                request.query, regex=request.regex, ignore_case=request.ignore_case
            )
            return searching.search(request, query, walk, outlet, stop)


def _oversteps(request: FileRequest, confinement: Confinement) -> bool:
    return isinstance(request, WriteFile | ApplyPatch) and not confinement.may_write
