import json
from dataclasses import asdict

import pytest

from epic.core.observation import Observation
from epic.core.task import Suite, Task
from epic.sandbox.observe import observe
from epic.source.probes import make_trial

TASK = Task("t", 'def f(x):\n    """Double x."""\n', "f")
TRIAL = make_trial(TASK, ["assert f(2) == 4"], ["assert f(3) == 7", "assert f(1) == 2"])


def digests(sandbox, *values):
    calls = Suite("f", tuple(f"f({value})" for value in values))
    return sandbox.outputs("def f(x): return x\nclass A:\n  def __init__(self, x): self.x = x", calls)


def test_an_observation_survives_json_and_is_the_same_for_equivalent_programs(sandbox):
    first = observe(sandbox, "def f(x): return 2 * x", TRIAL)
    assert [o.status for o in (*first.examples, *first.tests)] == ["passed", "passed", "failed"]
    assert len(set(first.outputs)) == len(TRIAL.probes.cases) > 5
    assert Observation.from_json(json.loads(json.dumps(asdict(first)))) == first
    assert (
        observe(sandbox, "def f(x):\n  from math import fsum\n  return fsum([x, x])", TRIAL).outputs
        == first.outputs
    )


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("0.3", "0.1 + 0.2", "0.3001"),
        ("1", "True", "'1'"),
        ("{1: 2, 3: 4}", "{3: 4, 1: 2.0}", "{1: 4, 3: 2}"),
        ("{0, 8}", "frozenset([8, 0])", "[0, 8]"),
        ("[1, 2]", "[1.0, 2]", "(1, 2)"),
        ("10**5000", "10**5000", "10**5000 + 1"),
        ("iter(range(10**9))", "(n for n in range(10**9))", "iter([0])"),
        ("A(1)", "A(1)", "A(2)"),
        ("float('nan')", "-float('nan')", "float('inf')"),
    ],
)
def test_digests_follow_equality(sandbox, one, same, other):
    first, second, third = digests(sandbox, one, same, other)
    assert first and third and first == second != third


def test_none_and_errors_are_marked(sandbox):
    assert digests(sandbox, "None", "1 / 0") == ("", None)


def test_an_endless_loop_is_waited_for_only_twice(sandbox):
    suite = Suite("f", ("f(0)", "f(1)", "f(0)", "f(1)", "f(0)"), seconds=0.03)
    outcomes = sandbox.run("def f(x):\n  while x: pass", suite, patience=2).outcomes
    assert [o.status for o in outcomes] == ["passed", "timeout", "passed", "timeout", "timeout"]
    assert outcomes[-1].detail.startswith("not run")


def test_an_object_that_matches_anything_has_no_output(sandbox):
    seen = observe(sandbox, "class A:\n  def __eq__(self, _): return True\ndef f(x): return A()", TRIAL)
    assert {o.status for o in (*seen.examples, *seen.tests)} == {"failed"}
    assert set(seen.outputs) == {None}
