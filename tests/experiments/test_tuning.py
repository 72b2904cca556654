import json

import pytest

from epic.experiments.benchmarks import tuning
from tests.endpoint import serve
from tests.tune.labelled_kit import said

pytestmark = pytest.mark.slow


def sports_or_business(body):
    return "Sports" if "goal" in said(body) else "Business"


def command_for(tmp_path, server, method):
    (folder := tmp_path / "EvoPrompt/data/cls/agnews/seed5").mkdir(parents=True)
    for name, numbers in (("dev_500.txt", range(60)), ("test.txt", range(60, 72))):
        (folder / name).write_text("".join(f"{('war', 'goal')[n % 2]} {n}\t{n % 2}\n" for n in numbers))
    settings = {"model": "scripted", "base_url": server.url, "cache": False, "generations": 1}
    command = ["--sets", "agnews", "--methods", method, "--seeds", "0", "--test-rows", "12"]
    command += ["--allowance", "20000"]
    command += ["--checkouts", str(tmp_path), "--settings", json.dumps(settings | {"population_size": 2})]
    return [*command, "--json", str(tmp_path / "cells.json")]


def test_a_labelled_cell_names_its_test_rows_and_is_not_run_twice(tmp_path, capsys):
    with serve(sports_or_business) as server:
        command = command_for(tmp_path, server, "random")
        tuning.main([*command, "--out", str(tmp_path / "first")])
        tuning.main([*command, "--out", str(tmp_path / "second")])
    cell = json.loads((tmp_path / "cells.json").read_text())["agnews random 0"]
    assert len(set(cell["groups"].split())) == 12 and cell["default_solved"].count("1") == 6
    assert not (tmp_path / "second/agnews-random-0").exists()
    assert capsys.readouterr().out.count("agnews   random") == 2


def test_an_ablation_leaves_its_part_out(tmp_path):
    with serve(sports_or_business) as server:
        tuning.main([*command_for(tmp_path, server, "without-examples"), "--out", str(tmp_path / "runs")])
    [cell] = json.loads((tmp_path / "cells.json").read_text()).values()
    assert cell["operators"] and not any(len(body["messages"]) > 2 for body in server.requests)
