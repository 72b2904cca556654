"""The `Model` protocol over chat completions. Retries, caching and the budget belong to the gateway."""

import threading
from dataclasses import replace
from typing import Any

from epic.core.calls import Reply, Request, Usage
from epic.core.errors import CallFailed, InputError, Paused, TaskError
from epic.core.notices import warn_once
from epic.models import tokens
from epic.models.endpoint.address import Address
from epic.models.endpoint.catalogue import Catalogue, Listing
from epic.models.endpoint.dialect import Dialect
from epic.models.endpoint.faults import lasting_error, other_error, read_fault
from epic.models.endpoint.replies import ReplyChoice, number, read_choices, read_usage
from epic.models.endpoint.wire import Wire

TEMPLATE_TOKENS = 512
"""Room for what a chat template adds once, such as a default system prompt."""
MESSAGE_TOKENS = 16
"""Room for the markers around each message."""
_NO_KEY = "OpenAI needs a key. Set OPENAI_API_KEY, or name another server with --base-url."


class Endpoint:
    can_prefill = False

    def __init__(
        self, name: str, base_url: str | None = None, *, context: int | None = None, timeout: float = 600
    ) -> None:
        if not name.strip():
            raise InputError("The model's name is empty. Give one with --model.")
        if not timeout > 0 or (context is not None and context < 1):
            raise InputError("An endpoint's timeout and context must be above 0.")
        tokens.first_source()  # A bad setting must not wait for the first estimate, after a call is paid for.
        self.name = name
        self._address = Address(base_url)
        self._wire = Wire(self._address, timeout)
        self._dialect = Dialect(name)
        self._given_context = context
        self._listing = Listing()
        self._template_tokens = TEMPLATE_TOKENS
        self._estimator: tokens.Estimator | None = None
        self._lock = threading.Lock()

    @property
    def base_url(self) -> str:
        """The address, without credentials or secrets in its query."""
        return self._address.public

    @property
    def identity(self) -> str:
        """Read it after `check`, which adds the loaded file for a server that answers to any name."""
        return " ".join(filter(None, (self.name, self.base_url, self._listing.weights)))

    @property
    def context(self) -> int | None:
        return self._given_context or self._listing.context

    @property
    def adaptations(self) -> dict[str, str]:
        return dict(self._dialect.changes)

    @property
    def estimator(self) -> tokens.Estimator:
        """Chosen on first use, which may download a vocabulary."""
        if self._estimator is None:
            self._estimator = tokens.estimator(self.name)
        return self._estimator

    def check(self) -> None:
        if self._address.lacks_key:
            raise InputError(_NO_KEY)
        try:
            self._listing = Catalogue(self._wire, self._address).look_up(self.name)
        except CallFailed as failure:
            raise InputError(f"{failure} Check that the server is running, and --base-url.") from None
        if self._listing.llama_cpp:
            self._dialect.ask_singly()

    def count(self, request: Request) -> int:
        # OpenAI's chat format adds four tokens to a message, and three to start the reply.
        return 3 + sum(4 + self.estimator.count(message.content) for message in request.messages)

    def bound(self, request: Request) -> int:
        once = self._template_tokens + sum(MESSAGE_TOKENS + tokens.most(m.content) for m in request.messages)
        return once * self._dialect.samples(request)  # Some servers bill the prompt for each sample.

    def complete(self, request: Request) -> Reply:
        self._admit(request)
        while True:
            sent = self._dialect.body(request)
            response = self._wire.post("chat/completions", sent)
            if response.status < 300 and (choices := read_choices(response.body)):
                return self._reply(request, sent.get("n", 1), response.body, choices)
            fault = read_fault(response, self._address)
            if error := lasting_error(fault, self.name, self._address):
                raise error
            if not self._dialect.adapt(request, sent, fault):
                raise other_error(fault, self._address)

    def close(self) -> None:
        self._wire.close()

    def _admit(self, request: Request) -> None:
        if self._address.lacks_key:
            raise Paused("endpoint", _NO_KEY)
        if request.prefill:
            raise TaskError(f"{self.name} cannot continue a reply that is already begun.")
        if request.max_tokens < 1:  # Some servers take 0 or -1 to mean no limit.
            raise TaskError(f"The output limit is {request.max_tokens}. It must be at least 1.")
        text = _prompt_text(request)
        if self.context and len(text) > self.context and (size := tokens.fewest(text)) > self.context:
            raise TaskError(
                f"The prompt has over {size} tokens, and the context of {self.name} holds {self.context}. "
                "Shorten the prompt or give the server a larger context."
            )

    def _reply(self, request: Request, asked: int, body: Any, choices: list[ReplyChoice]) -> Reply:
        def guess_output() -> int:
            return sum(choice.estimate(request.max_tokens, self.estimator.count) for choice in choices)

        usage = read_usage(body, lambda: self.count(request), guess_output)
        if len(choices) > 1 and number(body, "timings", "predicted_n"):  # llama.cpp, which `check` missed.
            self._dialect.ask_singly()
            usage = Usage(usage.prompt_tokens, max(usage.output_tokens, guess_output()), estimated=True)
        self._audit(request, asked, usage, number(body, "usage", "completion_tokens"))
        cleaned = (replace(choice, text=self._address.clean_reply(choice.text)) for choice in choices[:asked])
        samples = tuple(choice.sample(request.stop) for choice in cleaned)
        unread = self._unread(request, usage.prompt_tokens) if number(body, "usage", "prompt_tokens") else 0
        return Reply(samples, usage, unread)

    def _audit(self, request: Request, asked: int, usage: Usage, written: int) -> None:
        """Notice a bill above what the budget set aside, and keep it from recurring where we can."""
        limit = request.max_tokens * asked
        if written > limit + asked:  # Some servers count the end marker on top.
            self._dialect.limit_ignored()
        if usage.output_tokens > limit + asked:
            warn_once(f"{self.name} billed more output than the limit allowed, so a budget may be overrun.")
        if usage.prompt_tokens > self.bound(replace(request, n=1)) * asked:
            with self._lock:
                self._template_tokens = max(self._template_tokens, usage.prompt_tokens)
            warn_once(
                f"{self.name} adds a long prompt of its own. The budget now sets more aside for each call."
            )

    def _unread(self, request: Request, reported: int) -> int:
        """Judged against a floor, since an estimate from another model's vocabulary can run far too high."""
        text = _prompt_text(request)
        if len(text) // 4 * 0.8 <= reported:  # Spares nearly every call the count below.
            return 0
        floor = tokens.fewest(text)
        if floor < 512 or reported >= floor * 0.8:  # No server's context is smaller than that.
            return 0
        warn_once(
            f"{self.name} reports far fewer prompt tokens than were sent: the server seems to truncate long "
            "prompts. Give it a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)."
        )
        return max(floor, self.count(request)) - reported


def _prompt_text(request: Request) -> str:
    return "\n".join(message.content for message in request.messages)
