import pytest

from epic.experiments.benchmarks.tuning_figures import lead, table

ITEMS = [f"test/{number}" for number in range(40)]


def cell(solved, order=ITEMS, default=()):
    return {
        "groups": " ".join(order),
        "solved": "".join(str(int(item in solved)) for item in order),
        "default_solved": "".join(str(int(item in default)) for item in order),
        "tuning_tokens": 1000,
        "test": {"default": {"tokens": 400}, "winner": {"tokens": 800}},
    }


def test_seeds_that_disagree_widen_the_interval():
    def low(*counts):
        found = lead([(cell(ITEMS[:count]), cell(ITEMS[:10])) for count in counts])
        assert found.startswith("+25.0% (")
        return float(found.split()[1].strip("(%"))

    assert low(20, 20, 20) > 0 > low(10, 20, 30)


def test_cells_with_other_test_items_are_not_paired():
    with pytest.raises(ValueError, match="same test items"):
        lead([(cell(ITEMS), cell(ITEMS, ITEMS[::-1]))])


def test_only_runs_with_every_rival_are_ranked_and_ties_share_a_rank():
    cells = {
        "toolz epic 0": cell(ITEMS[:20], default=ITEMS[:4]),
        "toolz gepa 0": cell(ITEMS[:10]),
        "toolz random 0": cell(ITEMS[20:]),
        "toolz epic 1": cell(ITEMS[:1], default=ITEMS[:6]),
        "toolz gepa 1": cell(ITEMS[:30]),
    }

    lines = list(table(cells))

    assert "12.5% [4, 6] at 10 tokens an item" in lines[0]
    assert lines[-3:] == [
        "mean rank of epic: 1.50 in 1 runs",
        "mean rank of random: 1.50 in 1 runs",
        "mean rank of gepa: 3.00 in 1 runs",
    ]


def test_sets_are_pooled_although_their_items_have_the_same_names():
    solved = {"trec epic": 30, "trec gepa": 10, "sst-5 epic": 10, "sst-5 gepa": 10, "trec random": 40}
    cells = {f"{key} {seed}": cell(ITEMS[:count]) for key, count in solved.items() for seed in (0, 1)}

    pooled = [line for line in table(cells) if line.startswith("all sets")]

    assert [line.split()[2] for line in pooled] == ["default", "epic", "gepa"]
    assert "25.0% [20, 20] at 20 tokens an item" in pooled[2] and "leads by +25.0% (" in pooled[2]
