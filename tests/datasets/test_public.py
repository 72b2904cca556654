import gzip
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from epic.core.errors import InputError
from epic.datasets import public
from epic.datasets.catalog import availability, load_problems

RECORD = b'{"task_id": %d, "prompt": "def f():\\n    \\"Doc.\\"\\n"}\n'
GOOD = gzip.compress(RECORD % 1 + RECORD % 2)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status, body = self.server.reply
        if status is None:
            self.rfile.read()  # Say nothing until the client gives up.
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """HumanEval, as two tasks served on loopback."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = 0, (200, GOOD)
        server.address = f"http://127.0.0.1:{server.server_port}/HumanEval.jsonl.gz"
        source = replace(public.SOURCES["humaneval"], address=server.address, count=2, fields=("prompt",))
        monkeypatch.setitem(public.SOURCES, "humaneval", source)
        monkeypatch.delenv("EPIC_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_dataset_is_downloaded_once(server, tmp_path):
    assert availability()[0] == ("humaneval", None, server.address)
    assert server.requests == 0
    assert load_problems("humaneval") == load_problems("humaneval")
    assert server.requests == 1
    assert availability()[0][1] == tmp_path / "home" / "datasets" / "HumanEval.jsonl.gz"


@pytest.mark.parametrize(
    "reply",
    [(404, b""), (200, b"<html>Sign in"), (200, GOOD[:-9]), (200, RECORD % 1), (200, b"{}{}"), (None, b"")],
    ids=["missing", "portal", "cut", "too few", "other fields", "silent"],
)
def test_a_failed_download_leaves_nothing_and_says_where_to_put_the_file(
    server, tmp_path, monkeypatch, reply
):
    server.reply = reply
    monkeypatch.setattr(public, "TIMEOUT", 0.2)
    with pytest.raises(InputError) as error:
        load_problems("humaneval")
    folder = tmp_path / "home" / "datasets"
    assert server.address in str(error.value)
    assert str(folder / "HumanEval.jsonl.gz") in str(error.value)
    assert not list(folder.iterdir())


def test_epic_data_comes_first_and_is_checked(server, write, tmp_path, monkeypatch):
    load_problems("humaneval")
    monkeypatch.setenv("EPIC_DATA", str(tmp_path))
    write(RECORD % 7 + RECORD % 8, "HumanEval.jsonl")
    assert load_problems("humaneval").problems[0].task.id == "7"
    write(RECORD % 7, "HumanEval.jsonl")
    with pytest.raises(InputError, match="has 1 tasks, but humaneval has 2"):
        load_problems("humaneval")
    assert server.requests == 1
