"""The arithmetic and the text of the table that `./run bench` prints."""

import pytest

import table
from side_by_side import Goal, Row, Sample, Trial, fastest_of, lines, measure

TRIALS = [Trial(seed, 1) for seed in range(3)]


def side(*values, **fields):
    return lambda trial: Sample(values[trial.seed], **fields)


def cells(row, peak=None):
    return [line[2:-2].split(" | ") for line in lines(row, *measure(row, TRIALS), peak)]


def test_the_peer_with_the_least_median_counts():
    peers = {"lucky": side(1, 9, 9), "steady": side(5, 6, 7)}
    assert cells(Row("row", "Work", side(30, 2, 1), peers, [Goal(3)])) == [
        [
            "Work",
            "2 s (1 to 30)",
            "steady: 6 s (5 to 7)<br>lucky: 9 s (1 to 9)",
            "3x as fast",
            "3x as fast",
            "yes",
        ]
    ]


def test_each_goal_has_its_own_variant_and_peers():
    ours = {"two": side(1, 1, 1), "one": side(5, 5, 5)}
    peers = {"quick": side(4, 4, 4), "slow": side(2000, 2000, 2000)}
    goals = [Goal(5, "two"), Goal(1 / 1.3, "one"), Goal(None, "two", ["slow"])]
    assert [[line[0], *line[3:]] for line in cells(Row("row", "Work", ours, peers, goals))] == [
        ["Work; two", "4x as fast", "5x as fast", "**no**"],
        ["Work; one", "1.25x as long", "1.3x as long", "yes"],
        ["Work; two", "2,000x as fast", "", ""],
    ]


def test_a_row_without_peers_has_a_bound():
    row = Row("row", "Work", side(3, 3, 3), goals=[Goal(under=4), Goal(under=3)], unit="GB")
    assert [line[4:] for line in cells(row)] == [["under 4 GB", "yes"], ["under 3 GB", "**no**"]]


def test_returns_and_shares_of_the_peak_are_medians():
    def ours(trial):
        seed = trial.seed
        return Sample([1, 2, 3][seed], f"run {seed}", [-150, -900, -120][seed], [90, 10, 20][seed])

    cell = cells(Row("row", "Work", ours), peak=80)[0][1]
    assert cell == "2 s (1 to 3); run 1, return -150, 25% of peak"


def test_sides_take_turns_and_a_slow_peer_may_run_less():
    turns = []

    def logged(name):
        return lambda trial: turns.append(f"{name}{trial.seed}") or Sample(1)

    row = Row("row", "Work", logged("a"), {"peer": logged("b")}, [Goal(1), Goal(2)], peer_runs=2)
    assert cells(row)[0][2] == "peer: 1 s (1 to 1)<br>Runs: 2"
    assert turns == ["a0", "b0", "a1", "b1", "a2"]


def test_the_fastest_setting_is_chosen_once_on_a_share_of_the_work():
    scales = []

    def slow(trial):
        scales.append(trial.scale)
        return Sample(2)

    best = fastest_of({"slow": slow, "quick": side(1, 7, 8, note="done")}, share=0.1)
    assert [best(trial) for trial in TRIALS][1] == Sample(7, "quick, done")
    assert scales == [0.1, 0.1]


def test_the_table_goes_on_after_a_failing_row(capsys):
    rows = [Row("bad", "Bad", lambda _: 1 / 0), Row("good", "Good", side(1, 1, 1))]
    assert table.print_rows(rows, TRIALS, None) == ["bad"]
    printed = capsys.readouterr()
    bad, good = printed.out.splitlines()[2:]
    assert bad.endswith("| **failed** |") and good.startswith("| Good | 1 s")
    assert "ZeroDivisionError" in printed.err


def test_rows_are_chosen_by_name_or_group():
    a, b, c = (Row(name, "", side(), by_default=name != "b") for name in "abc")
    groups = {"first": [a, b], "second": [c]}
    assert table.choose(groups, []) == [a, c]
    assert table.choose(groups, ["c", "b", "first", "a"]) == [c, b, a]
    with pytest.raises(KeyError):
        table.choose(groups, ["d"])


def test_every_row_has_its_own_name_and_goals_that_name_its_sides():
    groups = table.find_groups()
    rows = [row for group in groups.values() for row in group]
    names = [*groups, *(row.name for row in rows)]
    assert len(set(names)) == len(names) > 10
    for row in rows:
        for goal in row.goals:
            assert goal.ours in ([""] if callable(row.ours) else row.ours), row.name
            assert set(goal.peers) <= set(row.peers), row.name
