"""Puts one task's prompts into requests, and reads the replies."""

import ast
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources

from epic.core.calls import Message, Request, Sample
from epic.core.prompt import Prompt, Section
from epic.core.task import Task
from epic.operators.words.guards import split_examples
from epic.runs.templates import messages
from epic.source import functions
from epic.source.asserts import parse_asserts
from epic.source.extract import Code, extract
from epic.source.stubs import split_stub

MOST_TESTS = 10
_FENCE = "```python\n"
_AFTER_THE_FUNCTION = (
    "\n```",
    "\nif __name__",
    "\nprint(",
    "\nassert ",
    "\n# Test",
    "\n# Example",
    "\n# test",
)


def bundled_texts() -> dict[str, str]:
    return tomllib.loads(resources.files("epic.solve").joinpath("prompts.toml").read_text("utf-8"))


def with_tests(prompt: Prompt, cases: Sequence[str]) -> Prompt:
    """Show the plain asserts among these cases, unless they are very long."""
    shown = [case for case in cases if case.startswith("assert") and len(case) <= 500]
    return prompt.with_text("tests", "\n".join(shown[:MOST_TESTS]))


class Phrasing:
    """Where the model allows it, replies are started for it: that saves tokens, and keeps the format."""

    def __init__(
        self, task: Task, texts: Mapping[str, str], template: Prompt, max_tokens: int, *, prefill: bool
    ) -> None:
        self._task, self._texts, self._max_tokens, self._prefill = task, texts, max_tokens, prefill
        self._template, self._settings = template, dict(template.settings)
        self._parts = split_stub(task)
        _, function = functions.parse_stub(task)
        self._signature = f"{task.entry_point}({ast.unparse(function.args)})"
        self.identifiers = (
            task.entry_point,
            *(a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)),
        )
        self.original = Prompt((Section("description", self._parts.description), Section("tests", "", False)))

    def stub(self, prompt: Prompt) -> str:
        return self._parts.render(prompt.section("description").text).strip()

    def code_request(self, prompt: Prompt, temperature: float = 0.0, seed: int = 0) -> Request:
        if not self._settings["show_examples"]:
            prose, examples = split_examples(description := prompt.section("description").text)
            closing = description[len(description.rstrip()) :]
            prompt = prompt.with_text("description", prose.rstrip() + closing) if examples else prompt
        stub, mode = self.stub(prompt), "started" if self._prefill else "plain"
        chat = messages(self._template, mode, {"stub": stub, "tests": prompt.section("tests").text})
        limit = max(1, round(self._max_tokens * float(self._settings["reply_share"])))
        request = Request(chat, limit, temperature, seed=seed)
        return replace(request, prefill=_FENCE + stub, stop=_AFTER_THE_FUNCTION) if self._prefill else request

    def read_code(self, request: Request, sample: Sample) -> Code:
        return extract(request.prefill + sample.text, self._task)

    def tests_request(self, seed: int) -> Request:
        chat = self._chat(
            self._fill("tests", stub=self._texts["tests_example_stub"]),
            self._texts["tests_example_reply"],
            self._fill("tests", stub=self._task.stub.strip()),
        )
        if not self._prefill:
            return Request(chat, self._max_tokens, 0.2, seed=seed)
        prefill = f"{_FENCE}assert {self._task.entry_point}"
        return Request(chat, self._max_tokens, 0.2, seed=seed, prefill=prefill, stop=("\n```", "\ndef "))

    def read_tests(self, request: Request, sample: Sample) -> tuple[str, ...]:
        reply = request.prefill + sample.text
        return parse_asserts(reply, self._task.entry_point, MOST_TESTS, truncated=sample.truncated)

    def prose_request(self, kind: str, temperature: float, description: str) -> Request:
        chat = self._chat(self._fill(kind, signature=self._signature, description=description))
        if not self._prefill:
            return Request(chat, self._max_tokens, temperature)
        start = self._texts["description_start"]
        return Request(chat, self._max_tokens, temperature, prefill=start, stop=("\n",))

    def _chat(self, *turns: str) -> tuple[Message, ...]:
        said = (Message("assistant" if number % 2 else "user", text) for number, text in enumerate(turns))
        return (Message("system", self._texts["system"]), *said)

    def _fill(self, name: str, **values: str) -> str:
        """In one pass, so that braces in a task stay plain text."""
        return re.sub(r"\{(\w+)\}", lambda match: values[match[1]], self._texts[name])
