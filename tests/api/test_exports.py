"""Everything exported is a promise, so each change to these lists is deliberate."""

import importlib
import inspect
import subprocess
import sys
from pathlib import Path
from types import ModuleType, UnionType

import pytest

import greenroom

EXPORTS = {path.stem: path.read_text() for path in Path(__file__).parent.glob("exports/*.txt")}
NAMES = [(module, name) for module, names in EXPORTS.items() for name in names.split()]


def test_every_public_module_is_listed():
    root = Path(greenroom.__file__).resolve().parent.parent
    packages = {path.parent.name for path in root.glob("*/__init__.py")} - {"api"}
    modules = {path.stem for path in root.glob("api/[!_]*.py")}
    assert {"greenroom", *(f"greenroom.{name}" for name in packages | modules)} == set(EXPORTS)


@pytest.mark.parametrize("name", sorted(EXPORTS))
def test_a_module_exports_exactly_its_list(name):
    module, expected = importlib.import_module(name), sorted(EXPORTS[name].split())
    assert module.__doc__
    assert sorted(getattr(module, "__all__", [])) == expected
    visible = [
        attribute
        for attribute in dir(module)
        if not attribute.startswith("_") and not isinstance(getattr(module, attribute), ModuleType)
    ]
    assert visible == expected


def test_every_exported_name_and_its_methods_have_docstrings():
    undocumented = []
    for module, name in NAMES:
        value = getattr(importlib.import_module(module), name)
        if isinstance(value, UnionType):  # A union cannot hold one.
            continue
        if not vars(value).get("__doc__", value.__doc__ if inspect.isfunction(value) else None):
            undocumented.append(name)
        for member_name, member in vars(value).items():
            is_code = inspect.isfunction(member) or isinstance(member, property | classmethod)
            if is_code and not member_name.startswith("_") and not member.__doc__:
                undocumented.append(f"{name}.{member_name}")
    assert undocumented == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Agnet"):
        _ = greenroom.Agnet


def test_heavy_libraries_load_on_first_use():
    script = """
import sys, greenroom
assert "trio" not in sys.modules
import trio
async def main():
    async with greenroom.open_runtime() as runtime:
        await runtime.session(greenroom.Agent("openai:unused")).history()
trio.run(main)
import greenroom.serving, greenroom.telemetry
assert not {"anyio", "mcp", "opentelemetry", "starlette"} & set(sys.modules)
print(sorted({"cattrs", "click", "httpx2", "pydantic", "rich", "sqlite3"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
