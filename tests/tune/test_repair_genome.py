"""The genes of the repair templates."""

import tomllib
from types import SimpleNamespace

import pytest

from epic.datasets.bugs.catalog import load_bugs
from epic.repair.plan import benchmark_plan
from epic.repair.recorded_bug import RecordedBug
from epic.repair.settings import RepairSettings
from epic.repair.templates import Templates
from epic.runs.pool import ResourcePool
from epic.tune.repairs import WholeRepairs
from epic.tune.settings import TuneSettings
from tests.bugs.conftest import made  # noqa: F401 (a fixture)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("can_prefill", [False, True])
def test_each_form_sends_something_new_and_none_shows_a_bugs_own_fix(made, can_prefill):  # noqa: F811
    plan = benchmark_plan(load_bugs(str(made)), RepairSettings(location="hidden"), Templates.load())
    counter = SimpleNamespace(
        can_prefill=can_prefill, is_small=False, in_process=False, context=None, count=lambda request: 500
    )
    with ResourcePool() as pool, plan.validator(pool) as validator:
        workload = WholeRepairs(
            plan, TuneSettings(), plan.bugs, lambda name: RecordedBug(None, validator, name), counter
        )
        genome, mean = workload.genome, plan.bugs[0].bug.id
        default, *_, example, other = (
            workload.requests(one, mean, counter)[0] for one in (genome.default, *genome.forms)
        )
    shown = example.messages[-1].content
    assert "was fixed as" in shown and "is_even" not in shown and "if not numbers" not in shown
    assert other != default and bool(other.prefill) == can_prefill
    assert not {"reply_tokens", "most_calls", "most_code_characters"} & genome.choices.keys()
    for form in genome.forms:
        assert workload.accepts(form)
        saved = Templates.parse(tomllib.loads(workload.to_toml(form)), "").prompts["explore"]
        assert saved.section("opening:started").place == "reply"
