import pytest

import epic
from epic.core.errors import HarnessError
from epic.sandbox.functions import Sandbox
from tests.endpoint import Raw, serve
from tests.experiments.sweep.kit import sweep, table, write_study
from tests.repair import kit as repair_kit
from tests.solve import kit

pytestmark = pytest.mark.slow

RETRY = '[base]\nmethod = "retry"\ngenerations = 1\n[vary]\n'


def test_a_study_and_its_page_name_the_setting_that_was_refused_even_with_no_summary(tmp_path):
    def answer(body):
        if body["temperature"] and 99 in body.values():
            return Raw(400, {"error": {"code": "content_filter", "message": "Filtered"}})
        return kit.model(body, code="None")

    run = tmp_path / "run"
    with serve(answer) as server:
        summary = sweep(write_study(tmp_path, RETRY + "max_tokens = [99]", seeds=[0]), run, server).summary
    assert [row["refused"] for row in table(run)] == ["0", "2"]
    assert summary["settings"][1]["versus"]["tokens"]["difference"] is None
    assert "cut searches short" in repair_kit.invoke("resume", run).output
    (run / "summary.json").unlink()
    page = epic.write_report(run).read_text()
    assert "cut searches short in max_tokens=99 (2)" in page and "scripted" in page


def test_idle_factors_and_removed_cells_are_pointed_out(tmp_path):
    with serve(kit.model) as server:
        first = sweep(write_study(tmp_path, RETRY + "top_n = [3]"), tmp_path / "run", server).summary
        second = sweep(write_study(tmp_path, RETRY, seeds=[0]), tmp_path / "run", server).summary
    assert ["top_n has no effect" in note for note in first["notes"]] == [True]
    tokens = int(table(tmp_path / "run")[0]["tokens"])
    assert [f"The present cells took {tokens:,} tokens" in note for note in second["notes"]] == [True]


@pytest.mark.parametrize("sound_runs", [0, 1])
def test_a_sandbox_fault_is_not_an_unfixed_bug(tmp_path, monkeypatch, sound_runs):
    def failing(*arguments, real=Sandbox._run, left=iter(range(sound_runs))):  # noqa: B008
        if next(left, None) is None:
            raise HarnessError("No sandbox")
        return real(*arguments)

    bugs = repair_kit.write_bugs(tmp_path)
    with serve(lambda _: repair_kit.block("y = x + 1")) as server:
        with monkeypatch.context() as patch, pytest.raises(epic.Paused, match="sandbox failed"):
            patch.setattr(Sandbox, "_run", failing)
            repair_kit.repair(bugs, tmp_path / "run", server, patches=1)
        assert epic.resume(tmp_path / "run")["solved"] == 1
