import pytest

from epic.experiments.benchmarks.solving import run_shard, write_shard
from epic.experiments.benchmarks.solving_figures import compare, curve, read_shards
from tests.endpoint import serve
from tests.solve.kit import model, write_tasks


@pytest.mark.slow
def test_shards_cover_the_tasks_and_grade_every_choice_on_the_way(tmp_path):
    tasks = str(write_tasks(tmp_path / "tasks.jsonl", 3))
    codes = {0: "None", 0.3: "abs(x) + N", 0.4: "x + N if x < 9 else 0"}
    with serve(lambda body: model(body, code=codes[body["temperature"]])) as server:
        for shard in (0, 1):
            found = run_shard(
                tasks, "retry", shard, 2, tmp_path, model="scripted", base_url=server.url, cache=False
            )
            write_shard(found, tmp_path / f"{shard}.json")
    arm = read_shards(tmp_path.glob("*.json"))["both"]["retry"]
    assert sorted(arm) == ["add/0", "add/1", "add/2"]
    assert [solved for _, solved in arm["add/1"]] == [False, True, False]
    assert sum(steps[-1][0] for steps in arm.values()) == server.billed
    with pytest.raises(SystemExit, match="not those of one whole run"):
        read_shards([tmp_path / "0.json"])


def test_a_cut_search_pays_for_the_call_that_passes_the_threshold():
    points = curve({"a": [(100, False), (900, True)], "b": [(200, True)]}, "ab")
    assert sorted({(point.tokens, sum(point.solved)) for point in points}) == [(150, 1), (550, 2)]


def test_equal_tokens_cut_the_dearer_method_on_the_shared_tasks():
    ours = {"a": [(100, False), (300, False), (900, True)], "b": [(100, True)], "c": [(50, True)]}
    figures = compare(ours, {"a": [(100, False), (400, False)], "b": [(100, True)]})
    assert (figures["forms"]["tasks"], figures["gain"][0]) == (2, pytest.approx(0.5))
    assert (figures["at_equal_tokens"]["forms"]["tokens"], figures["at_equal_tokens"]["gain"][0]) == (200, 0)
    assert figures["first_answer"]["forms"]["tokens"] == figures["first_answer"]["other"]["tokens"] == 100
    assert "at_a_third_of_its_tokens" not in figures
