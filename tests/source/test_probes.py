import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epic.core.task import Task
from epic.source.probes import make_trial
from epic.source.variations import spell


def task(signature="x"):
    return Task("t", f'def f({signature}):\n    """Do it."""\n', "f")


def arguments(trial):
    return [[*map(ast.literal_eval, ast.parse(c, mode="eval").body.args)] for c in trial.probes.cases]


def test_tests_count_once_and_large_numbers_go_last():
    tests = ["assert f(10**2, 4000) == 1", "assert  f(1,2)==3, 'why'", "assert f(1, 2) == 3"]
    assert make_trial(task("x, y"), (), tests).tests.cases == (
        "assert f(1, 2) == 3",
        "assert f(10 ** 2, 4000) == 1",
    )


def test_probes_hold_every_input_that_needs_no_variable():
    tests = ["assert abs(f(g('a')) - 1) < 2", "y = 2\nassert f(y)", "assert ___ == f(x=[5])", "not python ("]
    probes = make_trial(task(), ["assert f([]) == 0"], tests).probes.cases
    assert {"f([])", "f(g('a'))", "f(x=[5])"} <= set(probes)
    assert "f(y)" not in probes


def test_an_example_with_nothing_to_vary_does_not_end_the_probes():
    assert len(make_trial(task("numbers"), ["assert f([]) == 0"]).probes.cases) > 20


def test_variations_keep_types_signs_and_alphabets():
    examples = ["assert f([3, 1], '(())', -4, ('k', 2.5)) == 1"]
    trial = make_trial(task("a, b, c, d"), examples)
    assert trial == make_trial(task("a, b, c, d"), examples)
    assert len(trial.probes.cases) == 41
    for numbers, brackets, negative, (key, value) in arguments(trial):
        assert min(numbers) > 0 > negative
        assert set(brackets) <= set("()")
        assert (type(key), type(value)) == (str, float)


@pytest.mark.parametrize(
    ("signature", "kinds"),
    [
        ("a: List[str], b: float | None, c=1", [list, float]),
        ("a: dict[str, int], b: Optional[set[int]], c: tuple[int, str]", [dict, set, tuple]),
        ("text, nums, n, grid", [str, list, int, list]),
        ("", []),
    ],
)
def test_inputs_are_guessed_from_the_signature(signature, kinds):
    assert {tuple(map(type, values)) for values in arguments(make_trial(task(signature)))} == {tuple(kinds)}


_ATOMS = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(max_size=4)
_VALUES = st.recursive(
    _ATOMS | st.sets(_ATOMS, max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(_ATOMS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=25)
@given(_VALUES)
def test_any_literal_varies_into_literals_of_its_type(value):
    assert ast.literal_eval(spell(value)) == value
    if value:
        trial = make_trial(task(), [f"assert f({spell(value)})"])
        assert {type(varied) for (varied,) in arguments(trial)} == {type(value)}
