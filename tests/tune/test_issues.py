import json
from types import SimpleNamespace

import pytest

from epic.core.calls import Reply, Sample, Usage
from epic.repair.issues.templates import IssueTemplates
from epic.runs.pool import ResourcePool
from epic.store.run import RunStore
from epic.tune.plan import TunePlan
from epic.tune.settings import TuneSettings
from tests.bugs.conftest import made  # noqa: F401
from tests.repair.issues.test_sources import GUARD


@pytest.mark.slow
def test_a_trial_works_from_the_report_and_is_judged_by_the_hidden_tests(made, tmp_path):  # noqa: F811
    head, bug, *_ = map(json.loads, made.read_text().splitlines())
    copies = [bug | {"id": f"mean/{n}", "function": f"f{n}"} for n in range(18)]
    bugs = tmp_path / "bugs.jsonl"
    bugs.write_text("\n".join(map(json.dumps, [head | {"project": str(made.parent / "project")}, *copies])))

    sent = []

    def ask(request, purpose):
        sent.append(request)
        return Reply((Sample("1. Guard mean.\n" + GUARD),) * request.n, Usage())

    client = SimpleNamespace(
        tokens=0, can_prefill=False, is_small=False, context=None, count=lambda _: 1, ask=ask
    )
    plan = TunePlan.read(str(bugs), TuneSettings(strategy="patchpilot"))
    with (
        RunStore.start(tmp_path / "run", plan.identity()) as store,
        ResourcePool() as pool,
        plan.workload(client, store, pool) as work,
    ):
        changed = work.default.with_text("plan.aim:minimal", "Be brief.")
        assert work.attempt(changed, "mean/0", client).solved
        assert len(sent) <= len(work.requests(changed, "mean/0", client))
    assert "Be brief." in str(sent) and "test_mean_of_nothing" not in str(sent)
    assert work.to_toml(work.default) == IssueTemplates.load().to_toml()
    assert work.accepts(changed)
    assert not work.accepts(changed.with_text("edit.code", "No code."))
    assert not work.accepts(changed.with_text("plan.aim:minimal", "Add `if not numbers:`."))
