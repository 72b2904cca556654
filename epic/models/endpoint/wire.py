"""HTTP through the `openai` package: no retries, no secrets in logs, and calls that can be interrupted."""

import json
import logging
import socket
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import httpx2
import openai

from epic.core.errors import CallFailed, Paused
from epic.models.endpoint.address import Address

CONNECT_SECONDS = 5.0
# Servers often drop an idle connection at 5 s, and a request that crosses the drop would count as billed.
_POOL = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4.0)
_certificates = cache(httpx2.create_ssl_context)
"""Shared, since reading them takes longer than a call to a local server."""
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_PLAIN_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")
_LOGGERS = ("httpx2", "httpcore2.http11", "openai._base_client")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: Any
    """Parsed JSON, or else the text."""
    headers: Mapping[str, str]
    seconds: float


class Wire:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._call = threading.local()
        self._closed = False
        self._lock = threading.Lock()
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._client = openai.OpenAI(
            api_key=address.key or "none",
            base_url=address.root,
            default_headers=address.headers,
            default_query=address.query,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                verify=_certificates(),
                limits=_POOL,
                follow_redirects=False,
                event_hooks={"request": [self._watch]},
            ),
        )
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._clean_record)

    def get(self, url: str, timeout: float) -> Response:
        return self._send(url, None, timeout)

    def post(self, url: str, body: dict[str, Any], timeout: float) -> Response:
        return self._send(url, json.dumps(body, ensure_ascii=False).encode(errors="replace"), timeout)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            sockets = list(self._sockets)
        for open_socket in sockets:
            _wake(open_socket)
        self._client.close()
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._clean_record)

    def _send(self, url: str, content: bytes | None, timeout: float) -> Response:
        start = time.monotonic()
        self._call.deadline = start + timeout
        try:
            response = self._exchange(url, content, timeout)
        except Exception as error:
            if self._closed:  # A client that is closed under a call fails in many ways.
                raise Paused("interrupted", "The call to the model was interrupted.") from None
            if isinstance(error, openai.APIConnectionError | httpx2.HTTPError):
                raise self._failure(error.__cause__ or error, timeout) from None
            raise
        try:
            body = json.loads(response.content.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            body = response.text
        return Response(response.status_code, body, response.headers, time.monotonic() - start)

    def _exchange(self, url: str, content: bytes | None, timeout: float) -> httpx2.Response:
        # The SDK's typed calls add a request transformation and response models that we do not need.
        options: Any = {"timeout": httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))}
        try:
            if content is None:
                return self._client.get(url, cast_to=httpx2.Response, options=options)
            return self._client.post(url, cast_to=httpx2.Response, content=content, options=options)
        except openai.APIStatusError as error:
            return error.response

    def _failure(self, cause: BaseException, timeout: float) -> CallFailed:
        where = self._address.public
        detail = self._address.clean_message(str(cause)).rstrip(".") or type(cause).__name__
        if isinstance(cause, _NEVER_SENT):
            return CallFailed(f"Cannot connect to {where}: {detail}.", billed=False)
        if isinstance(cause, httpx2.TimeoutException):
            return CallFailed(
                f"{where} gave no answer within {timeout:g} s (see --request-timeout).", billed=True
            )
        return CallFailed(f"The connection to {where} was lost: {detail}.", billed=True)

    def _watch(self, request: httpx2.Request) -> None:
        request.extensions["trace"] = self._note_socket
        address = self._address
        if not address.takes_openai_variables:  # The SDK adds an organisation, a project and more from them.
            plain = {name: value for name, value in request.headers.items() if name in _PLAIN_HEADERS}
            key = {"Authorization": f"Bearer {address.key}"} if address.key else {}
            request.headers = httpx2.Headers(plain | key | address.headers)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            stream = details["return_value"]
            stream.read = partial(self._read_by_deadline, stream.read)
            new = stream.get_extra_info("socket")
            with self._lock:
                self._sockets.add(new)
                if self._closed:
                    _wake(new)

    def _read_by_deadline(self, read: Callable[..., bytes], size: int, timeout: float | None = None) -> bytes:
        """httpx times each read by itself, so a server that trickles would never run out of time."""
        if (left := self._call.deadline - time.monotonic()) <= 0:
            raise httpx2.ReadTimeout("The request's time is up")
        return read(size, left)

    def _clean_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._address.clean_message(record.getMessage()), None
        return True


def _wake(open_socket: socket.socket) -> None:
    """Closing a socket leaves its reader waiting. Shutting it down does not, and tells the server to stop."""
    with suppress(OSError):
        # The plain method: SSLSocket's own would take the TLS state away from under the reader.
        socket.socket.shutdown(open_socket, socket.SHUT_RDWR)
