"""A scripted OpenAI-compatible server on loopback.

    with serve(lambda body: "return 1") as server:
        model = Endpoint("scripted", server.url)

`answer` gets each request's body, on that connection's thread, and returns one of:
a string (given to all `n` choices), a list of strings (one a choice, at most `n`), `Raw`, or `DROP`.
A token is four characters. Only strings and lists are billed. The server ignores `stop`.
"""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DROP = object()
"""Close the connection without a response."""


@dataclass
class Raw:
    """A response as given. The body is text, bytes, or anything that JSON can hold."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def tokens(text):
    return -(-len(text) // 4)


def prompt_tokens(body):
    return sum(tokens(message["content"]) + 4 for message in body["messages"])


def completion(body, texts):
    """The response that gives these texts, cut to the request's limits."""
    wanted = body.get("n", 1)
    texts = [texts] * wanted if isinstance(texts, str) else texts[:wanted]
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    kept = [text[: limit * 4] if limit else text for text in texts]
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop" if text == texts[index] else "length",
        }
        for index, text in enumerate(kept)
    ]
    read, written = prompt_tokens(body), sum(max(1, tokens(text)) for text in kept)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"object": "chat.completion", "model": body["model"], "choices": choices, "usage": usage}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.visits.append((self.path, self.headers))
        self.respond(self.server.pages.get(urlsplit(self.path).path, Raw(404, "Not found")))

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        data = self.rfile.read(size)
        self.server.visits.append((self.path, self.headers))
        if len(data) < size:  # The client was killed.
            self.respond(DROP)
        elif urlsplit(self.path).path in ("/v1/chat/completions", "/v1/responses", "/beta/chat/completions"):
            self.respond(self.server.complete(json.loads(data)))
        else:
            self.respond(Raw(404, "Not found"))

    def respond(self, raw):
        if raw is DROP:
            self.close_connection = True
            return
        text = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        data = text.encode() if isinstance(text, str) else text
        self.send_response_only(raw.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError):  # Tests kill and interrupt clients.
            super().handle()


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, answer, pages, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = answer
        listed = [{"id": name} for name in ("scripted", "cheap", "dear")]
        self.pages = {"/v1/models": Raw(200, {"object": "list", "data": listed}), **pages}
        self.requests = []
        """The body of every request for a completion."""
        self.visits = []
        """The path and headers of every request."""
        self.billed = 0
        self.connections = []
        self.errors = []
        self.lock = threading.Lock()

    def complete(self, body):
        self.requests.append(body)
        try:
            answer = self.answer(body)
        except Exception as error:
            self.errors.append(error)
            return Raw(401, {"error": {"message": f"The test's answer function raised {error!r}"}})
        if answer is DROP or isinstance(answer, Raw):
            return answer
        response = completion(body, answer)
        with self.lock:
            self.billed += response["usage"]["total_tokens"]
        return Raw(200, response)

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)


@contextmanager
def serve(answer, *, pages=None, port=0):
    """Run a server. `pages` maps GET paths to `Raw`; `port` brings a stopped server back at its address."""
    server = Server(answer, pages or {}, port)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        for connection in server.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if server.errors:
            raise server.errors[0]
