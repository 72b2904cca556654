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


def test_seeds_that_repeat_a_result_in_another_order_do_not_narrow_the_interval():
    orders = [ITEMS, ITEMS[::-1], ITEMS[7:] + ITEMS[:7]]
    pairs = [(cell(ITEMS[:20], order), cell(ITEMS[15:25], order)) for order in orders]

    gain, low, high = lead(pairs)

    assert (gain, low, high) == pytest.approx(lead(pairs[:1]))
    assert low < gain == 0.25 < high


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
