"""The `Model` protocol over HTTP. Retries, caching and the budget belong to the gateway."""

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from epic.core.calls import Reply, Request, Sample, Usage
from epic.core.errors import CallFailed, InputError, Paused, TaskError
from epic.core.notices import warn_once
from epic.models import prefill_probe, tokens
from epic.models.endpoint import prefill, responses
from epic.models.endpoint.address import Address
from epic.models.endpoint.catalogue import LLAMA_CPP, Catalogue, Listing
from epic.models.endpoint.dialect import Dialect
from epic.models.endpoint.faults import ServerError, lasting_error, other_error, read_fault
from epic.models.endpoint.replies import ReplyChoice, number, read_choices, read_usage, with_details
from epic.models.endpoint.wire import Response, Wire
from epic.models.reasoning import first_room

TEMPLATE_TOKENS = 512
"""Room for what a chat template adds once, such as a default system prompt."""
MESSAGE_TOKENS = 16
"""Room for the markers around each message."""
_LEAST_TIMEOUT, _SLOWEST_TOKENS_A_SECOND = 600, 10
_REFUSALS = (400, 403, 404, 405, 422, 500, 501)
"""llama.cpp reports a chat template's objection as 500, and a proxy may lack DeepSeek's other path."""
_LIMIT_REACHED = r"output limit was reached"


class Endpoint:
    """A model behind an OpenAI-compatible API. `epic.core.calls.Model` documents its members."""

    is_small = False
    in_process = False

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        context: int | None = None,
        timeout: float | None = None,
        key_variable: str | None = None,
        api: str | None = None,
        effort: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if not name.strip():
            raise InputError("The model's name is empty. Give one with --model.")
        if (timeout is not None and not timeout > 0) or (context is not None and context < 1):
            raise InputError("An endpoint's timeout and context must be above 0.")
        tokens.first_source()  # A bad setting must not wait for the first estimate, after a call is paid for.
        self.name = name
        self.reasoning_room = first_room(name, effort, params or {})
        self._address = Address(base_url, key_variable)
        self._wire, self._timeout = Wire(self._address), timeout
        self._dialect = Dialect(name, api, effort, params or {})
        chosen = {"api": api == "responses" and api, "effort": effort, "params": params}
        self._options = {name: value for name, value in chosen.items() if value}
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
        options = json.dumps(self._options, sort_keys=True) if self._options else ""
        return " ".join(filter(None, (self.name, self.base_url, self._listing.weights, options)))

    @property
    def context(self) -> int | None:
        return self._given_context or self._listing.context

    @property
    def prefill_form(self) -> prefill.PrefillForm | None:
        """How this server is sent the start of a reply, if it takes one."""
        return prefill.FORMS.get(self._listing.owner)

    @property
    def can_prefill(self) -> bool:
        """Whether `check` found a server that offers it. The gateway tries it before a search uses it."""
        return self._listing.owner in prefill.FORMS and not (
            self.reasoning_room or self._dialect.uses_responses
        )

    @property
    def shutdown(self) -> date | None:
        """The day on which the provider retires the model, if `check` found one."""
        return self._listing.shutdown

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
            raise InputError(self._no_key)
        try:
            self._listing = Catalogue(self._wire, self._address, self._timeout).look_up(self.name)
        except CallFailed as failure:
            raise InputError(f"{failure} Check that the server is running, and --base-url.") from None
        if self._listing.owner == LLAMA_CPP:
            self._dialect.ask_singly()
        if self._listing.drops_temperature:
            self._dialect.omit_temperature()
        if self.shutdown and self.shutdown < date.today():
            raise InputError(f"{self.name} was shut down on {self.shutdown}. Choose another with --model.")
        if self.shutdown:
            warn_once(
                f"{self.name} shuts down on {self.shutdown}. What you tune for it may not suit the next."
            )

    def count(self, request: Request) -> int:
        # OpenAI's chat format adds four tokens to a message, and three to start the reply.
        return 3 + sum(4 + self.estimator.count(text) for text in _texts(request))

    def bound(self, request: Request) -> int:
        once = self._template_tokens + sum(MESSAGE_TOKENS + tokens.most(text) for text in _texts(request))
        return once * self._dialect.samples(request)  # Some servers bill the prompt for each sample.

    def complete(self, request: Request) -> Reply:
        self._admit(request)
        too_long = 0
        while True:
            as_response, sent = self._dialect.uses_responses, self._dialect.body(request)
            response = self._post(sent, request, as_response=as_response)
            asked = sent.get("n", 1)
            if response.status < 300 and (choices := read_choices(response.body, stop_sent="stop" in sent)):
                return self._reply(request, asked, response.body, choices)
            fault = read_fault(response, self._address)
            if request.prefill == prefill_probe.STARTED.prefill and fault.status in _REFUSALS:
                # It tells only that replies cannot be started, so it must not pause the run or adapt a field.
                raise TaskError(f"{self.name} refused a started reply ({fault}).")
            if fault.says(_LIMIT_REACHED):  # The model ran, and the error has no count.
                spent = asked * request.output_limit
                usage = Usage(self.count(request), spent, estimated=True, reasoning_tokens=spent)
                return Reply((Sample("", truncated=True, cut_thinking=True),) * asked, usage)
            if not as_response and self._dialect.switch_api(fault):
                continue
            if shorter := self._fitted(request, fault, too_long):
                request, too_long = shorter, too_long + 1
            elif error := lasting_error(fault, self.name, self._address):
                raise error
            elif not self._dialect.adapt(request, sent, fault):
                raise other_error(fault, self._address)

    def close(self) -> None:
        self._wire.close()

    @property
    def _no_key(self) -> str:
        advice = self._address.how_to_give_a_key
        return f"OpenAI needs a key. {advice} For another server, give its address with --base-url."

    def _post(self, body: dict[str, Any], request: Request, *, as_response: bool) -> Response:
        timeout = self._timeout or max(_LEAST_TIMEOUT, request.output_limit // _SLOWEST_TOKENS_A_SECOND)
        if request.prefill:
            form = prefill.FORMS[self._listing.owner]
            root = self._address.root.removesuffix("/v1") + form.root if form.root else self._address.root
            return self._wire.post(f"{root}/chat/completions", form.added_to(body, request.prefill), timeout)
        if not as_response:
            return self._wire.post("chat/completions", body, timeout)
        response = self._wire.post("responses", responses.from_chat(body), timeout)
        return replace(response, body=responses.as_chat(response.body))

    def _fitted(self, request: Request, fault: ServerError, refusals: int) -> Request | None:
        """With a lower limit, if the server says that prompt and limit together pass its context."""
        context = re.search(r"maximum context length is (\d{1,9})", fault.message)
        if not context or not fault.says(rf"\b{request.output_limit}\b"):
            return None
        # vLLM stops counting the prompt at the first token too many, so its figure may be no help.
        step = max(16, self.count(request) // 16) << refusals
        limit = min(request.output_limit, int(context[1]) - self.count(request)) - step
        answer = min(request.max_tokens, limit)
        return replace(request, max_tokens=answer, thinking=limit - answer) if limit >= 16 else None

    def _admit(self, request: Request) -> None:
        if self._address.lacks_key:
            raise Paused("endpoint", self._no_key)
        if request.prefill and not self.can_prefill:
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
        choices = [replace(one, text=prefill.without_echo(one.text, request.prefill)) for one in choices]

        def guess_output() -> int:
            return sum(choice.estimate(request.output_limit, self._count) for choice in choices)

        usage = read_usage(body, lambda: self.count(request), guess_output)
        if len(choices) > 1 and number(body, "timings", "predicted_n"):  # llama.cpp, which `check` missed.
            self._dialect.ask_singly()
            usage = Usage(usage.prompt_tokens, max(usage.output_tokens, guess_output()), estimated=True)
        usage = with_details(usage, body, choices, self._count)
        self._audit(request, asked, usage, number(body, "usage", "completion_tokens"))
        cleaned = (replace(choice, text=self._address.clean_reply(choice.text)) for choice in choices[:asked])
        samples = tuple(
            one.sample(request, self._count, thought=usage.reasoning_tokens > 0) for one in cleaned
        )
        unread = self._unread(request, usage.prompt_tokens) if number(body, "usage", "prompt_tokens") else 0
        return Reply(samples, usage, unread)

    def _count(self, text: str) -> int:
        return self.estimator.count(text)

    def _audit(self, request: Request, asked: int, usage: Usage, written: int) -> None:
        """Notice a bill above what the budget set aside, and keep it from recurring where we can."""
        limit = request.output_limit * asked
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


def _texts(request: Request) -> list[str]:
    """The text of each message that is sent, including the start of the reply."""
    texts = [message.content for message in request.messages]
    return [*texts, request.prefill] if request.prefill else texts


def _prompt_text(request: Request) -> str:
    return "\n".join(_texts(request))
