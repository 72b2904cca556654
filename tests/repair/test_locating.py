import pytest

from epic.core.errors import InputError
from epic.core.suites import Baseline, Failure, Frame
from epic.repair.locating import locate, parse_at

SHOP = """\
RATE = 0.2
UNUSED = 1
def rounded(x):
    return round(x, 2)
class Cart:
    def total(self, items, fee=0):
        amount = sum(items)
        if amount > 100:
            amount = (amount *
                      RATE)
        return rounded(amount + fee)
def label(x):
    return str(rounded(x))
"""
ON_IMPORT = {1, 2, 3, 5, 6, 12}
SMALL, LARGE, LABEL = {7, 8, 11, 4}, {7, 8, 9, 10, 11, 4}, {13, 4}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    for name in ("test_shop.py", "conftest.py"):
        (tmp_path / name).write_text("def helper():\n    assert False\n")
    return tmp_path


def baseline(failures, **runs):
    shared = {"test_shop.py": frozenset({2}), "conftest.py": frozenset({2})}
    coverage = {test: {"shop.py": frozenset(lines | ON_IMPORT), **shared} for test, lines in runs.items()}
    passing = tuple(test for test in runs if test not in {failure.test for failure in failures})
    return Baseline(passing, tuple(failures), coverage=coverage or None)


def failure(test, *lines, assertion=""):
    return Failure(
        test, "Error", assertion, (Frame("test_shop.py", 2), *(Frame("shop.py", n) for n in lines))
    )


def test_what_only_failing_tests_run_comes_first(root):
    suspects = locate(root, baseline([failure("b")], a=SMALL, b=LARGE, c=LABEL))
    assert [(s.path, s.name, s.first, s.last) for s in suspects] == [
        ("shop.py", "Cart.total", 6, 11),
        ("shop.py", "<module>", 1, 1),
        ("shop.py", "rounded", 3, 4),
        ("shop.py", "<module>", 2, 2),
    ]
    assert (suspects[0].lines[0], suspects[0].lines[-1]) == (9, 6)
    assert sum(s.score for s in suspects) == pytest.approx(1)


def test_a_constant_shares_the_suspicion_of_the_code_that_reads_it(root):
    labels = {f"label{n}": LABEL for n in range(10)}
    assert [s.first for s in locate(root, baseline([failure("b")], b=LARGE, **labels))] == [6, 1, 3, 2]


def test_what_explains_every_failure_comes_first(root):
    suspects = locate(root, baseline([failure("a"), failure("c")], a=SMALL, b=LARGE, c=LABEL))
    assert suspects[0].name == "rounded"


@pytest.mark.parametrize(
    ("failed", "name"),
    [
        (failure("c", 13), "label"),
        (failure("c", 13, 4), "rounded"),
        (failure("c", assertion="assert label(1) == '1'"), "label"),
        (failure("testRoundedUp"), "rounded"),
    ],
)
def test_tracebacks_and_names_part_what_coverage_cannot(root, failed, name):
    first, second, *_ = locate(root, baseline([failed], **{failed.test: LABEL}))
    assert first.name == name
    assert first.score > second.score


def test_with_no_coverage_the_innermost_frame_comes_first(root):
    suspects = locate(root, baseline([failure("a", 11, 4)]))
    assert [(s.name, s.lines[0]) for s in suspects] == [("rounded", 4), ("Cart.total", 11)]


def test_other_languages_syntax_errors_and_frames_that_lead_nowhere(root):
    (root / "A.java").write_text("class A {\n  int f() {\n    return 1 / 0;\n  }\n}\n")
    (root / "broken.py").write_text("def f(:\n")
    places = [
        ("gone.py", 1),
        ("../x.py", 1),
        ("shop.py", 99),
        ("A.java", 99),
        ("broken.py", 1),
        ("A.java", 3),
    ]
    suspects = locate(root, baseline([Failure("t", "Error", frames=tuple(Frame(*p) for p in places))]))
    assert [(s.path, s.name, s.lines) for s in suspects] == [
        ("A.java", "f", (3,)),
        ("broken.py", "<module>", (1,)),
    ]


def test_nothing_to_go_on(root):
    assert locate(root, baseline([], a=SMALL)) == []
    assert locate(root, baseline([failure("a")])) == []


@pytest.mark.parametrize(("place", "lines"), [("shop.py:9", (9,)), ("./shop.py:8-10", (8, 9, 10))])
def test_a_given_place(root, place, lines):
    suspect = parse_at(root, place)
    assert (suspect.path, suspect.name, suspect.first, suspect.lines) == ("shop.py", "Cart.total", 6, lines)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("shop.py", "FILE:LINE"),
        ("shop.py:total", "FILE:LINE"),
        ("shop.py:0", "from 1 to 13"),
        ("shop.py:9-8", "from 1 to 13"),
        ("shop.py:14", "from 1 to 13"),
        ("gone.py:1", "cannot read gone.py"),
        ("../shop.py:1", "outside the project"),
    ],
)
def test_a_bad_place(root, place, message):
    with pytest.raises(InputError, match=message):
        parse_at(root, place)
