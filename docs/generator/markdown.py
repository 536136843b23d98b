"""The little Markdown that the pages need."""

from collections.abc import Iterable

NOTICE = "<!-- Written by `./run generate`. Change the source, not this page. -->\n"


def page(title: str, *parts: str) -> str:
    return "\n".join([NOTICE, f"# {title}\n", *(f"{part.strip()}\n" for part in parts if part)])


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)
