"""What no compiler or linker checks about the C++ sources."""

import collections
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TYPE = re.compile(r"^(?:class|struct|enum class|enum) (\w+)(?: final)? [{:]", re.MULTILINE)


def test_no_two_headers_define_the_same_type():
    """The linker would keep one of their destructors, and use it for both."""
    headers = collections.defaultdict(list)
    for folder in ("core", "envs", "agents", "server", "client"):
        for path in (ROOT / folder).rglob("*.h"):
            text = path.read_text()
            for namespace in re.findall(r"^namespace (rlserve\S*)", text, re.MULTILINE)[-1:]:
                for name in TYPE.findall(text):
                    headers[f"{namespace}::{name}"].append(path)
    assert len(headers) > 200
    assert {name: paths for name, paths in headers.items() if len(paths) > 1} == {}
