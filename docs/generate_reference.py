"""Writes docs/reference from the program's registries and the .proto files."""

import argparse
import os
import sys
from pathlib import Path

from generator import listings, protocol

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a page is stale")
    check = parser.parse_args().check
    binary = Path(os.environ.get("RLSERVE_BINARY") or ROOT / "build/bin/rlserve")
    folder = ROOT / "docs/reference"
    pages = listings.pages(binary) | protocol.pages(ROOT)
    fresh = {folder / name: text for name, text in pages.items()}
    present = {path: path.read_text("utf-8") for path in folder.rglob("*.md")}
    stale = sorted(path for path in fresh | present if fresh.get(path) != present.get(path))
    if check and stale:
        names = ", ".join(str(path.relative_to(ROOT)) for path in stale)
        sys.exit(f"Stale: {names}. Run ./run generate.")
    for path in stale:
        if path in fresh:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(fresh[path], "utf-8")
        else:
            path.unlink()


if __name__ == "__main__":
    main()
