"""A recorded table as the source of `epic tune` and of a study."""

import json
from itertools import product

import pytest

import epic
from tests.repair.kit import invoke

pytestmark = pytest.mark.slow


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr("epic.runs.pool.open_model", lambda spec: pytest.fail("a model was opened"))
    rows = (
        {
            "genes": {"cue": cue, "size": size},
            "scores": [int(cue == "yes" or item % 3 == 0) for item in range(80)],
            "tokens": [20 + size] * 80,
        }
        for cue, size in product(("no", "yes"), (0, 2, 4))
    )
    (path := tmp_path / "table.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_command_tunes_on_a_table_and_replays_without_it(table, tmp_path):
    assert "needs no model" in invoke("tune", table, "--dry-run").stdout
    done = invoke("tune", table, "--out", tmp_path / "run", "--generations", 3)
    assert "cue yes" in done.stdout and (tmp_path / "run/report.html").exists(), done.output
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["calls"] == 0 and summary["test"] == epic.tune_table(table, generations=3)["test"]
    table.unlink()
    assert invoke("replay", tmp_path / "run").exit_code == 0


def test_a_bundled_study_runs_on_a_table(table, tmp_path):
    summary = epic.run_sweep("tuner-methods", tmp_path / "run", tasks=table, seed=[0])
    assert summary["stop_reason"] == "done" and summary["calls"] == 0
    winners = list((tmp_path / "run").glob("winner-*.toml"))
    assert len(winners) == 6 and all('cue = "yes"' in path.read_text() for path in winners)
    assert epic.resume(tmp_path / "run")["stop_reason"] == "done"
