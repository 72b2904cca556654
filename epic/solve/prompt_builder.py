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
from epic.core.verdict import Outcome
from epic.operators.words.guards import split_examples
from epic.runs.rendering import messages
from epic.source import functions
from epic.source.asserts import parse_asserts
from epic.source.extract import Code, extract
from epic.source.stubs import split_stub
from epic.source.syntax import Function, Source, parse

MOST_TESTS = 10
_LONGEST_CASE = 500
_FAILURES_SHOWN = 2
_LONGEST_REFLECTION = 80
_BRIEF = ("brief", True)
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
    shown = [case for case in cases if case.startswith("assert") and len(case) <= _LONGEST_CASE]
    return prompt.with_text("tests", "\n".join(shown[:MOST_TESTS]))


def with_hints(prompt: Prompt, imports: Sequence[str], *, brief: bool) -> Prompt:
    """`imports` go above the stub. A brief prompt asks for one return statement."""
    sections = tuple(section for section in prompt.sections if section.name != "imports")
    sections += (Section("imports", "\n".join(imports), False),) if imports else ()
    return Prompt(sections, (_BRIEF,) if brief else ())


def is_brief(prompt: Prompt) -> bool:
    return _BRIEF in prompt.settings


def _imports(prompt: Prompt) -> str:
    return "".join(f"{section.text}\n\n" for section in prompt.sections if section.name == "imports")


def _without_docstrings(code: str) -> str:
    """The prompt has the stub's already."""
    tree, source = parse(code), Source(code)
    defined = (node for node in tree.body if isinstance(node, Function)) if tree else ()
    bodies = (node.body for node in defined if len(node.body) > 1 and functions.is_text(node.body[0]))
    return source.edited((source.start(text), source.start(rest), "") for text, rest, *_ in bodies)


def _with_advice(request: Request, advice: str) -> Request:
    *earlier, last = request.messages
    return replace(request, messages=(*earlier, Message("user", f"{last.content}\n\n{advice}")))


class PromptBuilder:
    """Where the model allows it, replies are started for it: that saves tokens, and keeps the format."""

    def __init__(
        self, task: Task, texts: Mapping[str, str], template: Prompt, max_tokens: int, *, prefill: bool
    ) -> None:
        self._task, self._texts, self._max_tokens, self._prefill = task, texts, max_tokens, prefill
        self._template, self._settings = template, dict(template.settings)
        self._parts = split_stub(task)
        _, function = functions.parse_stub(task)
        self._signature = f"{task.entry_point}({ast.unparse(function.args)})"
        self._margin = functions.body_indent(Source(task.stub), function) or "    "
        self.identifiers = (
            task.entry_point,
            *(a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)),
        )
        self.original = Prompt((Section("description", self._parts.description), Section("tests", "", False)))

    def stub(self, prompt: Prompt) -> str:
        return _imports(prompt) + self._parts.render(prompt.section("description").text).strip()

    def code_request(self, prompt: Prompt, temperature: float = 0.0, seed: int = 0) -> Request:
        if not self._settings["show_examples"]:
            prose, examples = split_examples(description := prompt.section("description").text)
            closing = description[len(description.rstrip()) :]
            prompt = prompt.with_text("description", prose.rstrip() + closing) if examples else prompt
        stub, mode = self.stub(prompt), "started" if self._prefill else "plain"
        chat = messages(self._template, mode, {"stub": stub, "tests": prompt.section("tests").text})
        limit = max(1, round(self._max_tokens * float(self._settings["reply_share"])))
        request = Request(chat, limit, temperature, seed=seed)
        if not self._prefill:
            return _with_advice(request, self._texts["brief"]) if is_brief(prompt) else request
        opening = f"\n{self._margin}return" if is_brief(prompt) else ""
        return replace(request, prefill=_FENCE + stub + opening, stop=_AFTER_THE_FUNCTION)

    def read_code(self, request: Request, sample: Sample, prompt: Prompt | None = None) -> Code:
        code = extract(request.prefill + sample.text, self._task)
        # A model that is shown imports takes them as given.
        lines = [
            line
            for line in filter(None, _imports(prompt).splitlines() if prompt else ())
            if line not in code.completion.splitlines()
            and re.search(rf"\b{line.split()[-1]}\b", code.completion)
        ]
        completion = "".join(f"\n{line}" for line in lines) + code.completion
        return replace(code, completion=completion, program=self._task.stub + completion)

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

    def failure(self, completion: str, failed: Sequence[tuple[str, Outcome]]) -> str:
        """An attempt, and what it did in the first few tests that it failed."""
        lines = (
            f"{case[:_LONGEST_CASE]}  # {outcome.detail or outcome.status}"
            for case, outcome in failed[:_FAILURES_SHOWN]
        )
        return self._fill("failure", code=_without_docstrings(completion).strip(), failures="\n".join(lines))

    def reflection_request(self, failure: str, temperature: float, seed: int) -> Request:
        chat = self._chat(self._fill("reflect", stub=self._task.stub.strip(), failure=failure))
        if not self._prefill:
            return Request(chat, self._max_tokens, temperature, seed=seed)
        start = self._texts["reflection_start"]
        limit = min(self._max_tokens, _LONGEST_REFLECTION)
        return Request(chat, limit, temperature, seed=seed, prefill=start, stop=("\n",))

    def with_reflection(self, request: Request, failure: str, reflection: str) -> Request:
        return _with_advice(request, self._fill("try_again", failure=failure, reflection=reflection))

    def _chat(self, *turns: str) -> tuple[Message, ...]:
        said = (Message("assistant" if number % 2 else "user", text) for number, text in enumerate(turns))
        return (Message("system", self._texts["system"]), *said)

    def _fill(self, name: str, **values: str) -> str:
        """In one pass, so that braces in a task stay plain text."""
        return re.sub(r"\{(\w+)\}", lambda match: values[match[1]], self._texts[name])
