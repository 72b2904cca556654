import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from epic.core.errors import InputError
from epic.core.prompt import Prompt, Section
from epic.store.database import PAGE_ROWS
from epic.store.run import IndividualRecord, RunStore
from tests.store.support import names

PROMPT = Prompt((Section("head", "def f():\n", prose=False), Section("doc", "Größe \ud800")), (("n", 2),))
PERSON = IndividualRecord(1, 0, (0,), "words", PROMPT, (0.5, -math.inf), {"failures": ["x"]})


@pytest.fixture
def store(tmp_path):
    with RunStore.start(tmp_path / "a run #1?", {"seed": 0}) as store:
        yield store


def test_a_closed_run_is_one_file_and_reopens(tmp_path):
    with RunStore.start(tmp_path, {"seed": 0, "k": (1, 10)}) as store:
        store.put("result", "a", {"text": "\0\ud800é"})
    assert names(tmp_path) == ["run.sqlite"]
    with RunStore.start(tmp_path, {"k": (1, 10), "seed": 0}) as store:
        assert store.get("result", "a") == {"text": "\0\ud800é"}
    with RunStore.open(tmp_path, read_only=True) as store:
        assert store.identity == {"seed": 0, "k": [1, 10]}
    assert names(tmp_path) == ["run.sqlite"]


def test_other_settings_are_refused_with_each_difference(tmp_path):
    RunStore.start(tmp_path, {"seed": 0, "model": "a", "data": "x", "gone": None}).close()
    with pytest.raises(InputError) as refusal:
        RunStore.start(tmp_path, {"seed": 1, "model": "a", "data": "y", "new": 5})
    assert str(refusal.value).splitlines()[1:-1] == [
        '  data: was "x", now "y"',
        "  gone: was null, now not set",
        "  new: was not set, now 5",
        "  seed: was 0, now 1",
    ]
    with RunStore.open(tmp_path) as store:
        assert store.identity["seed"] == 0


def test_records_keep_the_order_of_first_insertion_across_pages(store):
    keys = [str(number) for number in reversed(range(2 * PAGE_ROWS))]
    store.put_many("task", ((key, 0) for key in keys))
    store.put("other", keys[1], 2)
    store.put("task", keys[0], 1)
    assert store.keys("task") == keys
    assert list(store.items("task")) == [(key, int(key == keys[0])) for key in keys]
    assert store.get("task", "missing") is None


def test_put_many_is_all_or_nothing_and_takes_only_json(store):
    with pytest.raises(TypeError):
        store.put_many("task", [("a", 1), ("b", object())])
    assert store.keys("task") == []


def test_a_key_that_is_not_unicode_is_named(store):
    with pytest.raises(InputError, match=r"'task\\ud800' is not valid Unicode"):
        store.put("result", "task\ud800", 1)


@pytest.mark.parametrize(("value", "recorded"), [(None, None), (0, 0), ((1, {2: 3}), [1, {"2": 3}])])
def test_memo_computes_once_and_returns_what_a_replay_will_see(store, value, recorded):
    assert store.memo("verdict", "k", lambda: value) == recorded
    assert store.memo("verdict", "k", pytest.fail) == recorded


def test_racing_memos_compute_side_by_side_and_agree(store):
    together = threading.Barrier(8, timeout=60)
    with ThreadPoolExecutor(8) as pool:
        values = set(pool.map(lambda _: store.memo("verdict", "k", together.wait), range(8)))
    assert values == {store.get("verdict", "k")}


def test_individuals_are_added_once_and_by_scope(store):
    first = replace(PERSON, number=0, parents=())
    store.add_individuals("a", [PERSON])
    store.add_individuals("a", [first, PERSON])
    store.add_individuals("b", [PERSON])
    assert store.individuals("a") == [first, PERSON]
    assert store.individuals("b") == [PERSON]


def test_a_reader_follows_a_live_writer_and_adds_nothing(store):
    with RunStore.open(store.folder, read_only=True) as reader:
        store.put("verdict", "k", 1)
        store.add_individuals("a", [PERSON])
        assert reader.memo("verdict", "k", pytest.fail) == 1
        reader.add_individuals("a", [PERSON])
        for change in (
            lambda: reader.memo("verdict", "other", pytest.fail),
            lambda: reader.put("verdict", "k", 2),
            lambda: reader.add_individuals("b", [PERSON]),
            lambda: reader.write_file("summary.json", ["{}"]),
        ):
            with pytest.raises(InputError, match="epic resume"):
                change()
        store.close()
        assert reader.get("verdict", "k") == 1


def test_a_file_is_replaced_whole_or_not_at_all(store):
    def failing():
        yield "half"
        raise KeyboardInterrupt

    store.write_file("patch.diff", ["é\r\n", "\n"])
    with pytest.raises(KeyboardInterrupt):
        store.write_file("patch.diff", failing())
    store.close()
    assert (store.folder / "patch.diff").read_bytes() == "é\r\n\n".encode()
    assert names(store.folder) == ["patch.diff", "run.sqlite"]


@pytest.mark.parametrize("name", ["run.sqlite", "run.sqlite-wal", "../elsewhere"])
def test_a_file_cannot_replace_the_database_or_leave_the_folder(store, name):
    with pytest.raises(ValueError, match="cannot name a file"):
        store.write_file(name, [])
