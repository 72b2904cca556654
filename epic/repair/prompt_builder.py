"""Puts one site's prompts into requests that fit the model's context, and reads the replies."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from textwrap import dedent
from typing import Any

from epic.core.calls import Message, Request, Sample, TokenCounter
from epic.core.errors import TaskError
from epic.core.prompt import Prompt
from epic.core.suites import Failure
from epic.repair.attempts import Attempt
from epic.repair.reading import Reader
from epic.repair.sites import Site
from epic.repair.templates import Templates
from epic.repair.views import View, example_values, fenced
from epic.runs.rendering import messages
from epic.source.languages import language_of
from epic.source.replies import clean

_WRAPPING = 20
"""The tokens of a fence and a few words, in a reply that is not started."""


class TooLong(TaskError):
    """Even the shortest prompt for this site does not fit the context."""


def fits(request: Request, counter: TokenCounter) -> bool:
    """Return whether the prompt and its longest reply fit the model's context."""
    return counter.context is None or counter.count(request) + request.max_tokens <= counter.context


class RepairPromptBuilder:
    """Where the model allows it, replies are started for it: that saves tokens, and keeps the format."""

    def __init__(
        self,
        site: Site,
        text: str,
        failure: Failure,
        templates: Templates,
        counter: TokenCounter,
        *,
        visit: int = 0,
        max_tokens: int | None = None,
    ) -> None:
        """`visit` counts the earlier rounds at this site."""
        self.site, self.visit = site, visit
        self._failure, self._templates, self._counter = failure, templates, counter
        self._view, self._reader = View(site, text), Reader(site, text)
        self._language = language_of(site.path)
        self._max_tokens = max_tokens or self._view.reply_limit(started=counter.can_prefill)
        if counter.context and not max_tokens and site.mode != "function":
            self._max_tokens = min(self._max_tokens, counter.context // 3)

    def initiation(self) -> Request:
        example = self._templates.example_for(self.site.name)
        return self._fitted("initiation", {}, example_values(example, self.site.mode) if example else {})

    def improvement(self, attempts: Sequence[Attempt]) -> Request:
        """Show as many of the attempts as fit, from the first."""
        settings = dict(self._templates.prompts["improvement"].settings)

        def grouped(count: int) -> dict[str, str]:
            groups: dict[str, list[str]] = {}
            for attempt in attempts[:count]:
                groups.setdefault(self._complaint(attempt, settings), []).append(attempt.code)
            return {"attempts": "\n".join(f"{self._listed(codes)}\n{why}" for why, codes in groups.items())}

        return self._packed("improvement", grouped, len(attempts))

    def multiplication(self, plausible: Sequence[Attempt]) -> Request:
        codes = [attempt.code for attempt in reversed(plausible)]
        return self._packed("multiplication", lambda n: {"patches": self._listed(codes[:n])}, len(codes))

    def feedback(self, request: Request, sample: Sample, attempt: Attempt) -> Request | None:
        """The conversation so far, with the reply and what was wrong with it. None if that does not fit."""
        prompt = self._templates.prompts["feedback"]
        said = self._listed([attempt.code]) if request.prefill else clean(sample.text).strip() or "..."
        turn = self._messages(prompt, {"failure": self._complaint(attempt, dict(prompt.settings))})[-1]
        longer = replace(request, messages=(*request.messages, Message("assistant", said), turn))
        return longer if fits(longer, self._counter) else None

    def read(self, request: Request, sample: Sample) -> tuple[str, str | None]:
        """The sample's code, and the file with it if that parses."""
        if not request.prefill:
            return self._reader.read(sample.text)
        code = self._view.continued(clean(sample.text))
        return code, self._reader.place(code)

    def _packed(self, kind: str, history: Callable[[int], dict[str, str]], most: int) -> Request:
        """The longest history within the context and `history_tokens`. Failing that, its first entry."""
        bare = self._fitted(kind, {})
        limit = self._counter.count(bare) + int(
            dict(self._templates.prompts[kind].settings)["history_tokens"]
        )
        best, low, high = bare, 1, most
        while low <= high:
            middle = (low + high) // 2
            request = self._request(kind, history(middle), 0)
            if fits(request, self._counter) and self._counter.count(request) <= limit:
                best, low = request, middle + 1
            else:
                high = middle - 1
        if best is bare and most:
            with suppress(TooLong):
                return self._fitted(kind, history(1))
        return best

    def _fitted(self, kind: str, values: dict[str, str], example: dict[str, str] | None = None) -> Request:
        """Give up the example first, and then the lines around the hole."""
        for shrink in range(8):
            request = self._request(kind, values if shrink else values | (example or {}), max(0, shrink - 1))
            if fits(request, self._counter):
                return request
        raise TooLong(
            f"The prompt for {self.site} and its reply do not fit the model's context of "
            f"{self._counter.context:,} tokens. Name fewer lines with --at, or use a longer context."
        )

    def _request(self, kind: str, values: dict[str, str], halvings: int) -> Request:
        prompt, view, started = self._templates.prompts[kind], self._view, self._counter.can_prefill
        settings: dict[str, Any] = dict(prompt.settings)
        values = values | {"code": fenced(view.code(settings["context_lines"] >> halvings), self._language)}
        # A small model tends to copy the faulty lines, so it sees them every other round only.
        shows = {"always": True, "never": False, "auto": not self._counter.is_small or self.visit % 2 == 1}
        if shows[settings["show_faulty"]] and self.site.mode != "function":
            values["faulty"] = fenced(view.faulty, self._language)
        if "failure_detail" in settings:
            values["failure"] = _described(self._failure, settings)
        length = view.expected_tokens + (0 if started else _WRAPPING)
        samples = max(1, min(settings["samples"], settings["output_tokens"] // length))
        temperature = settings["temperature"]
        request = Request(
            self._messages(prompt, values), self._max_tokens, temperature, samples if temperature else 1
        )
        if not started:
            return request
        prefill = f"```{self._language}\n{view.start(settings['lead_lines'] >> halvings)}"
        return replace(request, prefill=prefill, stop=view.stops())

    def _messages(self, prompt: Prompt, values: Mapping[str, str]) -> tuple[Message, ...]:
        return messages(prompt, "function" if self.site.mode == "function" else "infill", values)

    def _listed(self, codes: Sequence[str]) -> str:
        return "\n".join(fenced(dedent(code).strip("\n") or "\n", "") for code in codes)

    def _complaint(self, attempt: Attempt, settings: Mapping[str, Any]) -> str:
        if not attempt.failures:
            return attempt.complaint
        if attempt.failures[0] == self._failure:
            return "The same test fails in the same way."
        return _described(attempt.failures[0], settings)


def _described(failure: Failure, settings: Mapping[str, Any]) -> str:
    parts = {
        "error": (failure.message,),
        "assertion": (failure.assertion or failure.test, failure.message),
        "full": (failure.test, failure.assertion, failure.message),
    }[settings["failure_detail"]]
    most = settings["failure_characters"]
    return "\n".join(part if len(part) <= most else f"{part[: most - 3]}..." for part in parts if part)
