import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from epic.core.home import home

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # As the command does.
# A suite started in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each process that imports NumPy would start a thread for each core, and these spin while they wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    # The suites that tests repair would load the plug-ins of EPiC's own packages, which doubles their time.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EPIC_VOCABULARY", "bytes")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A home with no cached replies. It shares the word data, which takes seconds to build."""
    (folder := tmp_path / "home").mkdir()
    (folder / "words").symlink_to(home("words"))
    monkeypatch.setenv("EPIC_HOME", str(folder))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmarks and recorded replies, which the repository does not hold."""
    folder = Path(os.environ.get("EPIC_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "HumanEval.jsonl.gz").exists():
        pytest.skip("needs the public benchmark files: set EPIC_DATA to their folder")
    return folder
