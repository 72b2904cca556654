from itertools import islice

from epic.bugs.faults import draw_faults
from epic.source.trees import tree_digest

CODE = '''\
def f(items: list[int], limit: int = 3) -> int:
    """Sum 1 + 2."""
    total, name = 0, "caf\u00e9".lower() + f"{limit + 1}"
    for item in sorted(items, reverse=True):
        if (item) < limit and not name:
            continue
        if name:
            total += max(item, limit) - 1
    return total
'''
EVERY = range(1, 10)


def draw(seed=0, lines=EVERY):
    return draw_faults({"a.py": CODE}, {"a.py": lines}, seed)


def test_each_fault_changes_one_line_into_a_new_valid_program():
    faults = list(draw())
    for fault in faults:
        text = fault.apply(CODE)
        compile(text, "a.py", "exec")
        pairs = zip(CODE.split("\n"), text.split("\n"), strict=True)
        assert [(a, b) for a, b in pairs if a != b] == [(fault.old, fault.new)]
    texts = [CODE, *(fault.apply(CODE) for fault in faults)]
    assert len({tree_digest("a.py", text) for text in texts}) == len(texts)


def test_the_kinds_of_fault():
    assert {(fault.kind, fault.new.strip()) for fault in draw()} >= {
        ("comparison", "if (item) <= limit and not name:"),
        ("logic", "if (item) < limit or not name:"),
        ("missing condition", "if not name:"),
        ("negation", "if (item) < limit and name:"),
        ("arithmetic", "total = max(item, limit) - 1"),
        ("off by one", "total += max(item, limit)"),
        ("wrong function", "total += min(item, limit) - 1"),
        ("swapped arguments", "total += max(limit, item) - 1"),
        ("missing statement", "pass"),
        ("wrong jump", "break"),
        ("wrong variable", "return limit"),
        ("constant", "for item in sorted(items, reverse=False):"),
        ("missing argument", "for item in sorted(items):"),
        ("missing call", 'total, name = 0, "caf\u00e9" + f"{limit + 1}"'),
    }


def test_only_the_given_lines_and_never_a_docstring():
    assert {fault.line for fault in draw(lines={2, 5, 9})} == {5, 9}


def test_the_seed_decides_the_order_and_every_line_has_its_turn():
    assert list(draw(1)) == list(draw(1)) != list(draw(2))
    assert sorted(fault.line for fault in islice(draw(), 8)) == [1, 3, 4, 5, 6, 7, 8, 9]


def test_a_file_that_does_not_parse_has_no_faults():
    assert list(draw_faults({"a.py": "x = (1"}, {"a.py": {1}}, 0)) == []
