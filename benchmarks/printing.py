"""Markdown, as the docs hold it."""

from collections.abc import Iterable


def table(title: str, headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"### {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
