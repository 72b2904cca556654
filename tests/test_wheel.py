import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.endpoint import serve
from tests.solve.kit import endpoint_options

ROOT = Path(__file__).parents[1]
FOLDERS = {"epic": "epic", **{name: f"epic/{name}" for name in ("operators", "fitness", "experiments")}}


@pytest.mark.slow
def test_the_wheel_holds_all_but_the_benchmarks_and_solves_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in FOLDERS:
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package}/{Path(folder, file).relative_to(source / name)}"
        for name, package in FOLDERS.items()
        for folder, _, files in os.walk(source / name)
        for file in files
        if file.endswith((".py", ".toml"))
    }
    left_out = ("epic/experiments/benchmarks/", "epic/experiments/results/")
    benchmarks = {name for name in expected if name.startswith(left_out)}
    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected - set(wheel.namelist()) == benchmarks
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"epic"}

    # With -S, the editable install's hook is not loaded.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    with serve(lambda body: "    return sum(len(word) > size for word in text.split())") as server:
        solve = [sys.executable, "-Sm", "epic", "solve", "examples", "--limit", "1", "--json"]
        done = subprocess.run(
            [*solve, *endpoint_options(server)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            check=False,
        )
    assert json.loads(done.stdout or "{}").get("solved") == 1, done.stderr
