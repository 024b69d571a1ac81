"""Markdown tables, and their place in the manual."""

from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def table(*rows: list[str]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def publish(script: str, markdown: str) -> None:
    """Replace what stands between the script's two marks."""
    page, mark = DOCS / "performance.md", f"<!-- written by {script} --publish -->"
    before, _, after = page.read_text().split(mark)
    page.write_text("\n\n".join([before + mark, markdown, mark + after]))
