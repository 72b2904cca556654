import ast
import doctest
from dataclasses import replace

import pytest

from epic.core.errors import InputError
from epic.core.task import Suite
from epic.datasets.catalog import load_problems, pick
from epic.datasets.files import read_records


def ids(problems):
    return [problem.task.id for problem in problems]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("examples", 10), ("humaneval", 164), ("mbpp", 427)])
def test_every_reference_passes(request, sandbox, name, count):
    if name != "examples":
        request.getfixturevalue("public")
    problems = load_problems(name).problems
    assert len(problems) == count
    for problem in problems:
        assert ast.parse(problem.task.stub).body[-1].name == problem.task.entry_point
        assert sandbox.run(problem.reference, problem.hidden).passed, problem.task.id


def test_examples_show_true_examples_and_hide_others(sandbox):
    for problem in load_problems("examples").problems:
        task = problem.task
        shown = doctest.DocTestParser().get_examples(ast.get_docstring(ast.parse(task.stub).body[-1]))
        suite = Suite(task.entry_point, tuple(f"assert {e.source.strip()} == {e.want}" for e in shown))
        assert sandbox.run(problem.reference, suite).passed
        assert not sandbox.run(task.stub, problem.hidden).passed
        for example in shown:
            assert example.source.strip().replace(task.entry_point, "candidate") not in problem.hidden.setup


def test_humaneval_prompts_are_unchanged(public):
    prompts = [record.text("prompt") for record in read_records(public / "HumanEval.jsonl.gz")]
    assert [problem.task.stub for problem in load_problems("HumanEval").problems] == prompts


@pytest.mark.slow
def test_mbpp_splits_and_spellings(public):
    sizes = {split: len(load_problems("mbpp", split=split).problems) for split in ("validation", "train")}
    assert sizes == {"validation": 43, "train": 120}
    assert ids(load_problems("MBPP_full", split="test").problems) == [f"Mbpp/{n}" for n in range(11, 511)]
    plus = load_problems("MbppPlus", split="prompt")
    assert (plus.name, ids(plus.problems)[:2]) == ("mbpp+", ["Mbpp/2", "Mbpp/3"])


@pytest.mark.parametrize(
    ("source", "split", "message"),
    [
        ("humanevl", None, "Did you mean humaneval?"),
        ("none.jsonl", None, "none.jsonl does not exist"),
        ("examples", "test", "has no splits"),
    ],
)
def test_bad_sources(source, split, message):
    with pytest.raises(InputError, match=message):
        load_problems(source, split=split)


def test_pick():
    first = load_problems("examples").problems[0]
    problems = [replace(first, task=replace(first.task, id=f"HumanEval/{n}")) for n in range(14)]
    assert ids(pick(problems, tasks=["13", "3", "humaneval/3"])) == ["HumanEval/3", "HumanEval/13"]
    assert ids(pick(problems, every=4, limit=3)) == ["HumanEval/0", "HumanEval/4", "HumanEval/8"]
    with pytest.raises(InputError, match=r'no task "14".*HumanEval/13'):
        pick(problems, tasks=["14"])
    with pytest.raises(InputError, match="--every must be 1 or more"):
        pick(problems, every=0)
