import pytest

from tests.bugs import kit


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A bug file, with its project beside it. The first bug is `mean` without its guard."""
    folder = tmp_path_factory.mktemp("made")
    root = kit.project(folder)
    kit.commit(root, "Begin", kit.CODE.replace(kit.GUARD, "").replace(", or 0 of nothing", ""))
    kit.commit(root, "Fix the mean of nothing\n\nSigned-off-by: A <a@example.com>", kit.CODE)
    kit.make(root, folder / "bugs.jsonl")
    return folder / "bugs.jsonl"
