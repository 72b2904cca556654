"""A model whose replies can be started, as the embedded one's can."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from epic.core.calls import Reply, Sample, Usage
from epic.repair.issues.generating import Writer
from epic.repair.issues.localizing import localize
from epic.repair.issues.reproducing import reproduce
from epic.repair.issues.results import open_environment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.sources import read_plan
from epic.repair.issues.strategies.patchpilot import patchpilot
from epic.repair.issues.validators import validator_of
from epic.repair.settings import IssueSettings
from epic.runs.pool import ResourcePool
from epic.source.locations import Location
from tests.repair.issues import kit
from tests.repair.kit import UNITTEST

pytestmark = pytest.mark.slow

TOTAL, COUNT = Location("shop.py", "total", 4, 5), Location("shop.py", "count", 8, 9)
CHECK = "assert total([1, 2]) == 3\n"


@contextmanager
def searching(folder, *replies, **given):
    """The search, and its requests so far. Each reply is a list of samples."""
    root, requests = kit.project(folder), []

    def ask(request, _):
        requests.append(request)
        return Reply(tuple(replies[len(requests) - 1]), Usage())

    client = SimpleNamespace(
        tokens=0, spent=0, can_prefill=True, is_small=True, context=None, count=lambda _: 1, ask=ask
    )
    settings = IssueSettings(issue=str(folder / "bug.md"), test=UNITTEST, judge="status", **given)
    with (
        ResourcePool() as pool,
        open_environment(
            (plan := read_plan(str(root), settings, pool)).issues[0], None, validator_of(plan, pool)
        ) as environment,
    ):
        yield (
            IssueSearch(plan.issues[0], settings, plan.templates, client, environment, script=plan.script),
            requests,
        )


def test_a_reply_holds_only_the_new_lines_of_the_function_that_the_step_names(tmp_path):
    samples = [Sample("\n    return len(prices)\n"), Sample("\n    return 7\n\nprint(", True)]
    with searching(tmp_path, samples) as (search, requests):
        patches = Writer(search, "generation", [TOTAL, COUNT]).step_by_step(["Look.", "Change count."])
    assert requests[0].prefill.endswith("```python\ndef count(prices):")
    assert patches == [{"shop.py": kit.SHOP.replace("len(prices)", "7")}]


def test_each_sample_of_an_edit_is_validated_until_one_passes(tmp_path):
    (tmp_path / "mine.py").write_text(kit.SCRIPT)
    samples = [Sample(f"\n    return {code}\n") for code in ("3", "0", "sum(prices)", "1")]
    settings = {"script": str(tmp_path / "mine.py"), "localization": False, "planning": False}
    with searching(tmp_path, samples, **settings) as (search, requests):
        patchpilot(search)
    assert (search.ranked()[0].number, search.ranked()[0].status) == (3, "validated")
    assert (len(search.ranked()), len(requests)) == (3, 1)


def test_scripts_come_several_a_call_and_no_rejected_one_is_shown(tmp_path):
    rejected = [Sample(f"total([{number}])\n") for number in range(4)]
    with searching(tmp_path, [Sample(" 3")], rejected, [Sample(CHECK)] * 3) as (search, requests):
        reproduce(search)
    _, first, second = requests
    assert (first.n, second.n, first.messages) == (4, 3, second.messages)
    assert search.evidence[-1]["title"] == "script 5 reproduces the bug"


@pytest.mark.parametrize(
    ("sample", "script"),
    [
        (Sample(CHECK + "total([\n    1,\n    2", truncated=True), CHECK),
        (Sample(f"def test_it():\n    {CHECK}"), f"def test_it():\n    {CHECK}\ntest_it()\n"),
        (Sample(f"def test_it():\n    {CHECK}test_it()"), f"def test_it():\n    {CHECK}test_it()\n"),
    ],
)
def test_a_script_keeps_its_whole_statements_and_runs_its_tests_once(tmp_path, sample, script):
    with searching(tmp_path, [Sample(" 3")], [sample]) as (search, _):
        reproduce(search)
    assert search.reproduction.script == "from shop import total\n" + script


def test_a_search_that_copies_the_prompts_form_is_not_run(tmp_path):
    reply = [Sample("tax`\nclass: NAME\nstring: TEXT FROM THE CODE")]
    with searching(tmp_path, reply, [Sample(" 1")]) as (search, _):
        localize(search)
    assert search.evidence[0]["title"] == "1 of 1 searches match"
