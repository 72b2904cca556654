"""Users' own methods, operators and fitness functions, from the manual's examples on."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

import epic
from epic.cli.settings import SettingsCommand
from epic.core.settings import option
from epic.runs.identity import settings_identity
from epic.solve import settings
from epic.store.run import RunStore
from tests.endpoint import serve
from tests.repair.kit import invoke
from tests.solve.kit import endpoint_options, model, rows, run_epic, solve, write_tasks

MANUAL = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
EXAMPLES = re.findall(r"```python\n(# (\w+)\.py\n.*?)```\n\n    epic (.*?)\n", MANUAL, re.DOTALL)
SHOUT = "def shout(text, rng):\n    return text + ' LOUD'\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, whose modules are forgotten after each test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_tasks(tmp_path / "tasks.jsonl", 1)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def server():
    with serve(lambda body: model(body, code="abs(x) + N")) as wrong:
        yield wrong


def sent(server):
    return [body["messages"][-1]["content"] for body in server.requests]


def lineage(run):
    with RunStore.open(Path(run), read_only=True) as store:
        return list(store.individuals("add/0"))


@pytest.mark.slow
@pytest.mark.parametrize(("code", "name", "command"), EXAMPLES, ids=[name for _, name, _ in EXAMPLES])
def test_the_manuals_examples_run(folder, code, name, command):
    assert len(EXAMPLES) == 3 and len(code.splitlines()) < 30
    (folder / f"{name}.py").write_text(code)

    def answer(body):
        return (
            "Mind the edges." if "Say why" in body["messages"][-1]["content"] else "```python\nreturn 0\n```"
        )

    with serve(answer) as server:
        done = invoke(
            *shlex.split(command), *endpoint_options(server), "--out", "run", "--json", "--limit", 2
        )
    assert done.exit_code == 0, done.stderr
    [plugin] = json.loads(done.stdout)["plugins"].values()
    assert plugin.startswith(f"{name}:")
    if name == "thrift":
        with RunStore.open(folder / "run", read_only=True) as store:
            first = next(iter(store.individuals(rows(folder / "run")[0]["task_id"])))
        assert first.objectives[2] == -first.evidence["tokens"]
    else:
        mark = "Mind the edges." if name == "advice" else "Think of the empty|Use the standard|Keep it short"
        assert any(re.search(mark, text) for text in sent(server))
    assert invoke("replay", "run").exit_code == 0


@pytest.mark.slow
def test_a_changed_plugin_stops_resume_and_replay_but_a_report_imports_nothing(folder, server):
    (folder / "mine.py").write_text(SHOUT)
    solve("tasks.jsonl", "run", server, mutator="mine:shout")
    with pytest.raises(epic.Paused):
        solve("tasks.jsonl", "paused", server, mutator="mine:shout", budget_tokens=2500)
    (folder / "mine.py").write_text("open('imported', 'w').close()\n" + SHOUT)
    del sys.modules["mine"]
    assert epic.write_report("run").exists() and not (folder / "imported").exists()
    for command in (("replay", "run"), ("resume", "paused", "--budget-tokens", 10**6)):
        with pytest.raises(epic.InputError, match="mine:shout with source checksum"):
            invoke(*command)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent:shout", "absent:shout: no module absent"),
        ("mine:whisper", "mine.py has no function whisper"),
        ("mine.py:shout", "as mine:shout"),
        ("shout", "shorten, undo, words, or give MODULE:NAME"),
        (lambda text, rng: text, "top level of a module"),
    ],
)
def test_a_wrong_name_is_refused_before_any_call(folder, server, name, message):
    (folder / "mine.py").write_text(SHOUT)
    with pytest.raises(epic.InputError, match=message):
        solve("tasks.jsonl", "run", server, mutator=name)
    assert not server.requests and not (folder / "run").exists()


@pytest.mark.parametrize(
    ("setting", "code", "message"),
    [
        ("mutator", "def f(text, rng): return 1 / 0", r'(?s)mine.py", line 1, in f.*ZeroDivisionError'),
        ("fitness", "def f(results): return results[9]", r"(?s)fitness function mine:f failed.*IndexError"),
        ("method", "def f(search): raise SystemExit(0)", "SystemExit"),
        ("method", "import no_such_package", r"(?s)Importing the method mine:f failed.*no_such_package"),
        ("method", "def f(search): pass", "without an attempt"),
        ("mutator", "def f(text, rng): pass", "must return text, not None"),
        ("mutator", "def f(prompt, rng, context): return prompt.of('')", "must keep the section"),
        ("fitness", "def f(results): return float('nan')", "finite number"),
        ("selection", "def f(population, count, rng): return []", "must return 1 of the individuals"),
    ],
)
def test_a_faulty_plugin_ends_the_run_and_is_never_scored(folder, server, setting, code, message):
    (folder / "mine.py").write_text(code + "\n")
    with pytest.raises(epic.PluginError, match=message) as caught:
        solve("tasks.jsonl", "run", server, **{"method": "epic", "mutator": "model", setting: "mine:f"})
    assert "registry.py" not in str(caught.value) and not (folder / "run" / "tasks.jsonl").exists()


def marked(prompt, rng, context):
    return prompt.with_text("description", f"{prompt.section('description').text} <{rng.randrange(10**6)}>")


def joined(one, other, rng):
    return one.with_text("description", one.section("description").text + " CROSSED")


def newest(population, count, rng):
    return sorted(population, key=lambda one: -one.number)[:count]


def test_functions_from_python_mutate_cross_and_select(server):
    operators = {"mutator": marked, "crossover": joined, "selection": newest}
    summary = solve(
        "tasks.jsonl", "run", server, method="epic", population_size=5, without="early-stop", **operators
    )
    assert summary["settings"]["selection"] == "tests.test_plugins:newest"
    second = [one for one in lineage("run") if one.generation == 2]
    assert [one.parents[0] for one in second] == [5, 4, 3, 2, 5]  # The elite is numbered last.
    assert any("CROSSED" in text for text in sent(server))


def test_an_endless_method_ends_at_its_default_allowance_which_a_dry_run_reports(folder, server):
    (folder / "mine.py").write_text(
        "def f(search):\n    while True:\n        search.attempt(search.original, 1)\n"
    )
    done = invoke(
        "solve", "tasks.jsonl", "--method", "mine:f", "--dry-run", "--json", *endpoint_options(server)
    )
    assert json.loads(done.stdout)["tokens"][1] == 20_000
    solve("tasks.jsonl", "run", server, method="mine:f", allowance=1000)
    [row] = rows(folder / "run")
    assert row["stop_reason"] == "allowance" and 800 < row["tokens"] <= 1000


def test_a_registered_name_brings_its_defaults_and_warns_of_what_it_ignores(server, caplog):
    @epic.register("method", "twice", uses=["temperature"], defaults={"temperature": 0.4})
    def twice(search, *, temperature):
        search.attempt(search.original)
        search.attempt(search.original, temperature)

    solve("tasks.jsonl", "run", server, method="twice", patience=7, elite="best")
    assert [body["temperature"] for body in server.requests] == [0, 0.4]
    assert "does not use --elite, --patience" in caplog.text
    with pytest.raises(epic.InputError, match="built-in"):
        epic.register("method", "retry")(twice)


@pytest.mark.slow
def test_a_package_offers_a_plugin_by_entry_point(folder, server, monkeypatch):
    (info := folder / "site" / "loud-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: loud\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[epic.mutator]\nloud = loud:shout\n")
    (folder / "site" / "loud.py").write_text(SHOUT)
    monkeypatch.setenv("PYTHONPATH", str(folder / "site"))
    assert run_epic("solve", "tasks.jsonl", "--mutator", "loud", *endpoint_options(server)).returncode == 0
    assert any("LOUD" in text for text in sent(server))


@pytest.mark.slow
def test_a_study_varies_a_plugin_and_stops_when_it_fails(folder, server):
    (folder / "mine.py").write_text(SHOUT + "def fail(text, rng):\n    raise KeyError('oops')\n")
    for name in ("shout", "fail"):
        study = f'tasks = "tasks.jsonl"\nseeds = [0]\n[vary]\nmutator = ["model", "mine:{name}"]\n'
        (folder / f"{name}.toml").write_text(study)
    options = {"model": "scripted", "base_url": server.url, "cache": False}
    assert "mine:shout" in json.dumps(epic.run_sweep("shout.toml", "run", **options))
    assert any("LOUD" in text for text in sent(server))
    with pytest.raises(epic.PluginError, match="oops"):
        epic.run_sweep("fail.toml", "failed", **options)
    (folder / "mine.py").write_text("open('imported', 'w').close()\n" + SHOUT)
    del sys.modules["mine"]
    assert epic.write_report("run").exists() and not (folder / "imported").exists()
    with pytest.raises(epic.InputError, match="source checksum"):
        invoke("replay", "run")


def longest(results):
    return sum(one.tokens for one in results) / len(results)


@pytest.mark.slow
def test_tuning_takes_a_mutator_and_a_fitness_function(folder):
    (folder / "mine.py").write_text(SHOUT)
    with serve(lambda body: f"return x + {re.search(r'add_([0-9]+)', str(body))[1]}") as server:
        options = {"model": "scripted", "base_url": server.url, "cache": False, "generations": 1}
        options["population_size"] = 2
        tasks = write_tasks(folder / "many.jsonl", 30)
        summary = epic.tune_templates(tasks, "run", mutator="mine:shout", fitness=longest, **options)
    default, *_, finalist = (one for one in summary["templates"] if one["validation"])
    assert "LOUD" in (folder / "run" / finalist["file"]).read_text()
    assert finalist["validation"]["fitness"] > default["validation"]["fitness"]


def test_a_setting_declared_once_is_a_flag_a_keyword_and_part_of_a_runs_identity():
    class SolveSettings(settings.SolveSettings):
        colour: int = option(3, "A new setting.")

    assert settings_identity(SolveSettings.parse({"colour": "4"}))["colour"] == 4
    with pytest.raises(epic.InputError, match="Did you mean colour"):
        SolveSettings.parse({"color": 4})
    command = type("Command", (SettingsCommand,), {"kinds": [SolveSettings]})("solve")
    assert ["--colour"] in [one.opts for one in command.get_params(typer.Context(command))]
