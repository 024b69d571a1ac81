"""What a confined process can see."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from attrs import frozen

# Not all of /usr or /etc: applications live in /usr/src, and their secrets in /etc.
_SYSTEM = {
    "/": "bin sbin lib lib32 lib64 nix/store",
    "/usr": "bin sbin lib lib32 lib64 libexec include share local",
    "/etc": (
        "alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts"
        " resolv.conf protocols services localtime mime.types os-release fonts ssl/certs"
        " ssl/cert.pem ssl/openssl.cnf ca-certificates pki/tls/certs pki/ca-trust crypto-policies"
    ),
}
# Not all of a prefix, which may be somebody's home or project.
_PREFIX_PARTS = "bin lib lib64 libexec include ssl pyvenv.cfg share/terminfo share/zoneinfo"
_OWN_PACKAGES = ("", ".actors", ".effects", ".kernel", ".simulation", ".supervision")
_MAX_LINKS = 40


@frozen(kw_only=True)
class View:
    """The folder `root`, and for reading the system's programs and the paths in `readable`.

    With `everything`, no file is hidden or protected. If `root` is a worktree, its repository
    is shown by way of `worktree_entry`.
    """

    root: Path
    writable: bool = False
    writable_git: bool = False
    readable: tuple[Path, ...] = ()
    worktree_entry: Path | None = None
    everything: bool = False
    network: bool = False


def mount_options(view: View) -> list[str]:
    """Bubblewrap's options for a view, in which a later mount covers an earlier. This blocks."""
    if view.everything:
        return ["--dev-bind", "/", "/", "--proc", "/proc"]
    options = ["--tmpfs", "/tmp"]
    shown = [view.root]
    for path in sorted({*_system_paths(), *_python_paths(), *view.readable}):
        if not any(map(path.is_relative_to, shown)):
            options += ["--ro-bind-try", str(path), str(path)]
            shown.append(path)
    for link in _python_links():
        if not any(map(link.is_relative_to, shown)):
            options += ["--symlink", os.path.realpath(link), str(link)]
    options += ["--bind" if view.writable else "--ro-bind", str(view.root), str(view.root)]
    # Root may write much of /proc without holding any capability.
    return [*options, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]


def prefix_paths(prefix: str | Path) -> list[Path]:
    """The parts of an installation that its programs need."""
    return [Path(prefix, part) for part in _PREFIX_PARTS.split()]


def _system_paths() -> list[Path]:
    return [Path(folder, name) for folder, names in _SYSTEM.items() for name in names.split()]


# These two are worked out once, before any command has had the chance to redirect a link.
@cache
def _python_paths() -> frozenset[Path]:
    prefixes = {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}
    prefixes |= set(map(os.path.realpath, prefixes))
    return frozenset({*_own_source(), *(path for each in prefixes for path in prefix_paths(each))})


@cache
def _python_links() -> tuple[Path, ...]:
    """Each link on the way from `sys.executable` to the real program."""
    links: list[Path] = []
    path = Path(sys.executable)
    while path.is_symlink() and len(links) < _MAX_LINKS:
        links.append(path)
        path = Path(os.path.normpath(path.parent / path.readlink()))
    return tuple(links)


def _own_source() -> Iterator[Path]:
    """Pytest loads our plugin, which an editable install keeps outside the environment."""
    for package in _OWN_PACKAGES:
        if (spec := find_spec(f"greenroom{package}")) and spec.origin:
            yield Path(spec.origin).parent
            yield Path(spec.origin).resolve().parent
