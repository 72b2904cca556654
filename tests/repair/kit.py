"""Small buggy programs, and ways to repair them with a scripted model."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from typer.testing import CliRunner

import epic
from epic.cli.main import app

SAMPLE = Path(__file__).parents[2] / "epic/datasets/data/samples/gradebook"
UNITTEST = f"{shlex.quote(sys.executable)} -m unittest"


def sample_project(folder):
    return Path(shutil.copytree(SAMPLE, folder / "project", ignore=shutil.ignore_patterns("__pycache__")))


def write_bugs(folder, count=1, prompt='def add_{n}(x):\n    """Add {n}."""\n'):
    """Each `add_N` subtracts. Its true fix is `y = x + N`, and carries a marker."""
    path = folder / "bugs.jsonl"
    with path.open("w") as file:
        for n in range(1, count + 1):
            record = {
                "task_id": f"add/{n}",
                "entry_point": f"add_{n}",
                "prompt": prompt.replace("{n}", str(n)),
                "buggy_solution": f"    y = x - {n}\n    return y\n",
                "canonical_solution": f"    y = x + {n}  # FIX_MARKER\n    return y\n",
                "test": f"def check(f):\n    assert f(1) == {n + 1}\n    assert f(50) == {n + 50}\n",
            }
            print(json.dumps(record), file=file)
    return path


def block(code):
    return f"```python\n{code}\n```"


def asked(body):
    return body["messages"][-1]["content"]


def purpose(body):
    marks = {"were wrong": "improvement", "pass the tests": "multiplication", "That fix": "feedback"}
    return next((name for mark, name in marks.items() if mark in asked(body)), "initiation")


def in_turn(*answers):
    """A model that gives these answers, each a list of codes, and then the last one for ever."""
    left = list(answers)

    def answer(body):
        codes = left.pop(0) if len(left) > 1 else left[0]
        return [block(codes[i % len(codes)]) for i in range(body.get("n", 1))]

    return answer


def repair(source, out, server, **settings):
    return epic.repair_bugs(
        source, out, **{"model": "scripted", "base_url": server.url, "cache": False, **settings}
    )


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
