"""Finds the skills in a folder."""

from pathlib import Path

from greenroom.effects._documents import StrPath
from greenroom.effects._skills.bundle import MANIFEST
from greenroom.effects._skills.manifest import read_skill
from greenroom.effects._skills.skill import Skill

MAX_SKILLS = 1000


def load_skills(folder: StrPath) -> list[Skill]:
    """The skills in a folder of skills' folders, sorted by name, or the one in a skill's folder.

    Each has a `SKILL.md` in the Agent Skills format. Raises OSError if something cannot be read,
    and ValueError, naming the file and the key, if it is wrong.
    """
    files: dict[str, Path] = {}
    skills = []
    for file in _manifests(Path(folder).expanduser()):
        if skill := read_skill(file):
            if files.setdefault(skill.name, file) != file:
                raise ValueError(
                    f"{file}: name is {skill.name!r}, as it is in {files[skill.name]}. Change one."
                )
            skills.append(skill)
    return sorted(skills, key=lambda skill: skill.name)


def _manifests(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if own := _manifest_in(path):
        return [own]
    folders = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
    found = [file for each in folders if each.is_dir() and (file := _manifest_in(each))]
    if not found:
        raise ValueError(f"{path} holds no skill. Put each in a folder, as in NAME/{MANIFEST}.")
    if len(found) > MAX_SKILLS:
        raise ValueError(f"{path} holds more than {MAX_SKILLS:,} skills. Load fewer.")
    return found


def _manifest_in(folder: Path) -> Path | None:
    names = {path.name.lower(): path for path in sorted(folder.iterdir(), reverse=True)}
    file = names.get(MANIFEST.lower())
    if file is None and (misnamed := names.get(f"{MANIFEST.lower()}.txt")):
        raise ValueError(f"{misnamed}: rename it to {MANIFEST}.")
    if file is not None and not file.is_file():
        raise ValueError(f"{file}: it is not a file. Replace it with one.")
    return file
