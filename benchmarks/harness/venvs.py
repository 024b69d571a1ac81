"""A venv for each peer, since their requirements conflict."""

import shutil
import subprocess
import sys
from pathlib import Path


def set_up(folder: Path, pins: tuple[str, ...]) -> Path:
    """The Python of a venv in `folder` that has `pins`, which are installed if need be."""
    python, receipt = folder / "bin" / "python", folder / "pins.txt"
    wanted = "".join(f"{pin}\n" for pin in pins)
    if python.exists() and receipt.exists() and receipt.read_text() == wanted:
        return python

    print(f"Setting up {folder}", file=sys.stderr)
    if uv := shutil.which("uv"):
        create = [uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable]
        # pip compiles by default. Without it, the first import would be timed compiling.
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", str(python)]
    else:
        create = [sys.executable, "-m", "venv"]
        install = [str(python), "-m", "pip", "install", "--quiet"]
    for command in ([*create, str(folder)], [*install, *pins]):
        subprocess.run(command, stdout=sys.stderr, check=True)
    # Written last, so that an interrupted set-up is done again.
    receipt.write_text(wanted)
    return python
