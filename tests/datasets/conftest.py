import json

import pytest

from epic.core import notices
from epic.datasets.catalog import availability
from epic.sandbox.functions import Sandbox


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox(workers=1) as sandbox:
        yield sandbox


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(notices, "_said", set())


@pytest.fixture
def public(public_data, monkeypatch):
    """The public files, found by name. If one is absent the test skips, and downloads nothing."""
    monkeypatch.setenv("EPIC_DATA", str(public_data))
    if missing := [name for name, path, _ in availability() if path is None]:
        pytest.skip(f"needs {', '.join(missing)} in EPIC_DATA")
    return public_data


@pytest.fixture
def write(tmp_path):
    """Write text, or a list of records as JSON Lines, and return the path as a string."""

    def write(content, name="tasks.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write
