import sqlite3
from contextlib import ExitStack, closing
from dataclasses import fields, replace

import pytest

from epic.core.calls import Message, Reply, Request, Sample, Usage
from epic.core.ledger import call_key
from epic.store.cache import ReplyCache
from tests.store.support import child

REPLY = Reply((Sample("é\ud800"), Sample("cut", truncated=True)), Usage(3, 4, estimated=True), 5)
OTHER = Reply((Sample("other"),), Usage(3, 1))
REQUEST = Request((Message("user", "hello"),), 10, temperature=1.0)


def test_the_first_reply_is_kept_under_epic_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path))
    with ReplyCache() as cache:
        assert cache.get("k") is None
        assert cache.put("k", REPLY) == cache.put("k", OTHER) == REPLY
    with ReplyCache(tmp_path / "replies.sqlite") as cache:
        assert cache.get("k") == REPLY


def test_processes_that_create_and_fill_a_cache_together_agree(tmp_path):
    racer = """
        import os, sys
        from epic.core.calls import Reply, Sample, Usage
        from epic.store.cache import ReplyCache
        print("ready", flush=True)
        input()
        with ReplyCache(sys.argv[1]) as cache:
            mine = Reply((Sample(str(os.getpid())),), Usage())
            print(*(cache.put(str(key), mine).samples[0].text for key in range(200)))
    """
    with ExitStack() as stack:
        racers = [stack.enter_context(child(racer, tmp_path / "cache")) for _ in range(3)]
        for process in racers:
            process.stdout.readline()
        for process in racers:
            print(file=process.stdin, flush=True)
        first, second, third = (process.stdout.read().split() for process in racers)
    assert len(first) == 200
    assert first == second == third


@pytest.mark.parametrize("place", ["junk", "junk/below a file", "."])
def test_a_cache_that_cannot_be_opened_warns_and_misses(tmp_path, caplog, place):
    (tmp_path / "junk").write_text("junk " * 999)
    with ReplyCache(tmp_path / place) as cache:
        assert cache.put("k", REPLY) == REPLY
        assert cache.get("k") is None
    [warning] = caplog.messages
    assert "without the reply cache" in warning
    assert str(tmp_path) in warning


@pytest.mark.parametrize(
    ("damage", "afterwards"), [("UPDATE replies SET reply = '[]'", OTHER), ("DROP TABLE replies", None)]
)
def test_damage_during_a_run_is_a_miss(tmp_path, caplog, damage, afterwards):
    with ReplyCache(tmp_path / "cache") as cache:
        cache.put("k", REPLY)
        with closing(sqlite3.connect(tmp_path / "cache", isolation_level=None)) as connection:
            connection.execute(damage)
        assert cache.get("k") is None
        assert cache.put("k", OTHER) == OTHER
        assert cache.get("k") == afterwards
    assert "damaged" in caplog.text


def test_a_key_holds_the_model_and_every_field_of_the_request():
    changes = {
        "messages": (Message("system", "hello"),),
        "max_tokens": 11,
        "temperature": 0.5,
        "n": 2,
        "seed": 1,
        "prefill": "def",
        "stop": ("```",),
        "effort": "low",
    }
    assert changes.keys() == {field.name for field in fields(Request)} - {"thinking", "up_to_n"}
    keys = {call_key("m", replace(REQUEST, **{name: value})) for name, value in changes.items()}
    assert len(keys | {call_key("m", REQUEST), call_key("other", REQUEST)}) == len(changes) + 2


def test_keys_stay_the_same_between_releases():
    assert call_key("m", REQUEST) == call_key("m", replace(REQUEST, temperature=1))
    assert call_key("m", REQUEST)[:16] == "a9bb3915ce6b6b5d"
