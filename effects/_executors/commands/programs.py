"""Finds the programs that the host itself relies on."""

import os
import shutil
from pathlib import Path


def find_program(name: str, root: Path) -> Path | None:
    """The first on the host's PATH that is not under `root`, where a model could plant one."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if found := shutil.which(name, path=folder):
            program = Path(found).resolve()
            if not any(path.is_relative_to(root) for path in (program, Path(folder).resolve())):
                return program
    return None
