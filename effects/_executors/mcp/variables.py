"""The `${...}` references in a file of MCP servers."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_REFERENCE = re.compile(r"\$\{(?:env:(?!-))?(?P<name>[^{}]+?)(?::-(?P<default>[^{}]*))?\}")


def known_variables(project: Path, given: Mapping[str, str]) -> dict[str, str]:
    """The environment, then what editors define, then what the caller has `given`."""
    editors = {
        "workspaceFolder": str(project),
        "workspaceFolderBasename": project.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
    }
    return {**os.environ, **editors, **given}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`text` with each reference replaced, once. Raises KeyError with the name of one unset."""

    def value_of(reference: re.Match[str]) -> str:
        name, default = reference["name"], reference["default"]
        return variables[name] if default is None else variables.get(name) or default

    return _REFERENCE.sub(value_of, text)
