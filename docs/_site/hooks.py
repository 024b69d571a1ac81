"""Adds to the site the pages that are made from source: the examples and the API reference."""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
EXPORT_LISTS = (ROOT / "tests/api/exports").glob("*.txt")
MODULES = sorted(path.stem for path in EXPORT_LISTS if path.stat().st_size)


def on_config(config: MkDocsConfig) -> None:
    """List the pages."""
    config.nav.append({"Examples": [f"examples/{path.stem}.md" for path in EXAMPLES]})
    config.nav.append({"API reference": [{name: f"reference/{name}.md"} for name in MODULES]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Write the pages."""
    pages = {f"examples/{path.stem}.md": _example_page(path) for path in EXAMPLES}
    pages |= {f"reference/{name}.md": _reference_page(name) for name in MODULES}
    for address, text in pages.items():
        files.append(File.generated(config, address, content=text))


def on_page_markdown(markdown: str, **_: object) -> str:
    """In a checkout a link leads to an example's file, and on the site to its page."""
    return re.sub(r"\]\(\.\./examples/(\w+)\.py\)", r"](examples/\1.md)", markdown)


def _example_page(path: Path) -> str:
    return f"# {path.name}\n\n````python\n{path.read_text('utf-8')}````\n"


def _reference_page(name: str) -> str:
    module = import_module(name)
    entries = [f"::: {name}.{export}" for export in module.__all__]
    return "\n\n".join([f"# {name}", module.__doc__ or "", *entries])
