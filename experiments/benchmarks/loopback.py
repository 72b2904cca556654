"""A deterministic endpoint on loopback, and tasks for it. It measures plumbing, never quality."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from epic.core.seeds import derive_seed

Answer = Callable[[dict[str, Any], int], str]
"""Takes the request and the number of the choice."""


def write_tasks(path: Path, count: int) -> Path:
    def task(n: int) -> dict[str, str]:
        examples = f">>> add_{n}(1)\n    {n + 1}\n    >>> add_{n}(-1)\n    {n - 1}"
        stub = f'def add_{n}(x):\n    """Take x, compute and return it plus {n}.\n\n    {examples}\n    """\n'
        return {"task_id": str(n), "prompt": stub, "test": f"def check(f):\n    assert f(-5) == {n - 5}\n"}

    path.write_text("".join(json.dumps(task(n)) + "\n" for n in range(count)))
    return path


def _answer(body: dict[str, Any], choice: int) -> str:
    """One program in ten is right."""
    text, chance = "\n".join(one["content"] for one in body["messages"]), derive_seed(body, choice)
    n = re.findall(r"add_(\d+)", text)[0]
    if "```" not in text and "def " not in text:
        return f"This function takes a value, computes and returns it plus {n} (case {chance})."
    return f"```python\ndef add_{n}(x):\n    return {'abs(x)' if chance % 10 else 'x'} + {n}  # {chance}\n```"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Loopback"

    def do_GET(self) -> None:
        self._send({"data": [{"id": "loopback"}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.arrivals.append(time.monotonic())
        texts = [self.server.answer(body, choice) for choice in range(body.get("n", 1))]
        self.server.samples.append(len(texts))
        choices = [
            {"index": i, "message": {"content": t}, "finish_reason": "stop"} for i, t in enumerate(texts)
        ]
        usage = {"prompt_tokens": len(str(body["messages"])) // 4, "completion_tokens": len(str(texts)) // 4}
        time.sleep(self.server.latency)
        self._send({"choices": choices, "usage": usage})

    def handle(self) -> None:
        with suppress(ConnectionError, ValueError):  # Clients get killed.
            super().handle()

    def _send(self, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


class Loopback(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, latency: float, answer: Answer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.latency, self.answer = latency, answer
        self.arrivals: list[float] = []
        self.samples: list[int] = []
        self.options = ["--model", "loopback", "--base-url", f"http://127.0.0.1:{self.server_port}/v1"]


@contextmanager
def loopback(latency: float, answer: Answer = _answer) -> Iterator[Loopback]:
    with Loopback(latency, answer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
