"""The rule by which `./run bench width` flags a cell."""

from cells import Cell, report


def flagged(cells, capsys):
    report(cells)
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "**" in line]
    return [(row[1], row[3].strip("*")) for row in rows]


def test_a_cell_is_held_to_its_arithmetic(capsys):
    cells = [
        Cell("a", name, seconds, predicted=2)
        for name, seconds in zip("xyz", (4, 5, 9), strict=True)
    ]
    assert flagged(cells, capsys) == [("z", "4.5x"), ("y", "2.5x")]


def test_a_cell_is_held_to_the_median_pace_of_its_family(capsys):
    cells = [
        Cell("a", "usual", 3, fixed=1),
        Cell("a", "large", 21, size=10, fixed=1),
        Cell("a", "slow", 9, fixed=1),
        Cell("b", "alone", 100),
        # Those with arithmetic of their own are no one's neighbours.
        *[Cell("a", "small", 0.1, predicted=0.1)] * 5,
    ]
    assert flagged(cells, capsys) == [("slow", "3.0x")]
