"""Finds the object that `FILE.py:NAME` names."""

import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

import click

from greenroom._cli.failures import Failure
from greenroom._cli.status import Status
from greenroom._text import safe_text

if TYPE_CHECKING:
    from greenroom.actors._agents.definition import Definition

T = TypeVar("T")


def load_agent(target: str) -> "Definition":
    """An agent or a workflow in a Python file, or the workflow that another file describes."""
    from greenroom._agent import Runnable
    from greenroom.actors._agents.reach import agents_in

    if Path(target).suffix.lower() in (".json", ".toml", ".yaml", ".yml"):
        from greenroom.workflows import Workflow

        try:
            return Workflow.load(target)
        except OSError as error:
            raise Failure(f"Cannot read {target}: {error.strerror}. Check the path.") from None
        except ValueError as error:
            raise Failure(str(error)) from None

    def parts_of(agent: "Definition") -> list["Definition"]:
        return list(agents_in(agent))[1:] if agent._plan else []

    return load(target, Runnable, noun="Agent", parts_of=parts_of)


def load(
    target: str,
    kind: type[T],
    *,
    noun: str | None = None,
    parts_of: Callable[[T], Iterable[object]] = lambda _: (),
) -> T:
    """Run the file and return its variable `NAME`, which may be left out if only one is a `kind`.

    One that is among the `parts_of` another does not count for that.
    Raises `Failure`. If the file itself raises, this shows the traceback and exits.
    """
    file, name = split_target(target)
    variables = vars(import_file(Path(file)))
    found = {key: value for key, value in variables.items() if isinstance(value, kind)}
    if name in found:
        return found[name]
    parts = {id(part) for value in found.values() for part in parts_of(value)}
    wholes = {id(value): value for value in found.values() if id(value) not in parts}
    if not name and len(wholes) == 1:
        return wholes.popitem()[1]

    noun = noun or kind.__name__
    if not found:
        raise Failure(f"{file} has no {noun}. Assign one to a variable at the top of the file.")
    if not name:
        problem = f"{file} has more than one {noun}"
    elif name in variables:
        problem = f"{name} in {file} is of type {type(variables[name]).__name__}, not {noun}"
    else:
        problem = f"{file} has no {name!r}"
    raise Failure(f"{problem}. Write {file}:NAME, where NAME is one of: {', '.join(found)}.")


def split_target(target: str) -> tuple[str, str]:
    """The `FILE.py` and the `NAME`, which is empty if it was left out."""
    file, colon, name = target.rpartition(":")
    return (target, "") if not colon or name.endswith(".py") else (file, name)


def import_file(path: Path) -> ModuleType:
    """Run a file as a module. Fails as `load` does."""
    if path.suffix != ".py":
        raise Failure(f"{str(path)!r} is not a Python file. Write FILE.py or FILE.py:NAME.")
    try:
        source = path.read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}. Check the path.") from None

    path = path.resolve()
    # Under its own name, a sibling that imports it gets this module and not a second copy.
    module = ModuleType(f"_greenroom_{path.stem}" if path.stem in sys.modules else path.stem)
    module.__file__ = str(path)
    # Dataclasses and postponed annotations look the module up while it is still running.
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        assert error.__traceback__ is not None
        lines = traceback.format_exception(error.with_traceback(error.__traceback__.tb_next))
        click.echo(safe_text("".join(lines)), err=True, nl=False)
        sys.exit(Status.FAILED)
    return module
