"""Puts one task's prompts into requests, and reads the replies."""

import ast
import inspect
import re
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from itertools import chain

from epic.core.calls import Message, Request, Sample
from epic.core.prompt import Demonstration, Prompt, Section
from epic.core.task import Task
from epic.core.verdict import Outcome
from epic.operators.words.guards import split_examples
from epic.runs.rendering import messages, render, sections_for
from epic.solve.forms import form_of
from epic.source import functions
from epic.source.asserts import parse_asserts
from epic.source.extract import Code
from epic.source.programs import read_program
from epic.source.stubs import split_stub
from epic.source.syntax import Function, Source, parse

MOST_TESTS = 10
_LONGEST_CASE = 500
_FAILURES_SHOWN = 2
_LONGEST_REFLECTION = 80
_BRIEF = ("brief", True)
_FENCE = "```python\n"
_OPENING = Section("opening", _FENCE + "{stub}", False, "reply")
_SCRIPT_REQUEST = (
    "Write a Python program for this task. It reads standard input and prints the answer, with no prompts. "
    "Reply with the program in one code block, and nothing else.\n\n{}"
)
_TARGETS_REQUEST = (
    "Write {} for this Python module. Reply with those definitions in one code block, and nothing else."
    "\n\n```python\n{}\n```"
)
_TESTS_REQUEST = "\n\nThe code must pass these tests:\n```python\n{}\n```"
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


def _doctest(case: str) -> str:
    match parse(case):
        case ast.Module([ast.Assert(ast.Compare(call, [ast.Eq()], [value]))]):
            return f">>> {ast.unparse(call)}\n{ast.unparse(value)}"
    return f">>> {case}"


def _with_advice(request: Request, advice: str) -> Request:
    *earlier, last = request.messages
    return replace(request, messages=(*earlier, Message("user", f"{last.content}\n\n{advice}")))


class PromptBuilder:
    """Where the model allows it, replies are started for it: that saves tokens, and keeps the format."""

    def __init__(
        self, task: Task, texts: Mapping[str, str], forms: Sequence[Prompt], max_tokens: int, *, prefill: bool
    ) -> None:
        self._task, self._texts, self._max_tokens, self._prefill = task, texts, max_tokens, prefill
        self.forms, self._template = forms, forms[0]
        self._parts = split_stub(task)
        self.signature, self._margin, self._head = "program", "", ""
        self.identifiers: tuple[str, ...] = ()
        if not task.is_script:
            function, source = functions.parse_stub(task)[1], Source(task.stub)
            self.signature = f"{task.targets[0]}({ast.unparse(function.args)})"
            self._margin = functions.body_indent(source, function) or "    "
            start = 0 if task.is_function else source.line_start(function.lineno)
            self._head = task.stub[start : functions.signature_end(source, function)].lstrip("\n")
            arguments = (a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg))
            self.identifiers = (*re.split(r"[.+]", task.entry_point), *arguments)
        self.original = Prompt((Section("description", self._parts.description), Section("tests", "", False)))

    def prompt(self, *, with_example: bool) -> Prompt:
        """The original prompt, which may show the example that the stub does not."""
        task = self._task
        return with_tests(self.original, [task.example] if with_example and task.is_function else [])

    def stub(self, prompt: Prompt) -> str:
        return _imports(prompt) + self._parts.render(prompt.section("description").text).strip()

    def code_request(self, prompt: Prompt, temperature: float = 0.0, seed: int = 0) -> Request:
        form = form_of(prompt) or self._template
        settings = dict(form.settings)
        limit = max(1, round(self._max_tokens * float(settings["reply_share"])))
        if not self._task.is_function:
            return self._whole_request(prompt, form, Request((), limit, temperature, seed=seed))
        brief, mode = is_brief(prompt) or is_brief(form), "started" if self._prefill else "plain"
        if self._prefill and all(section.place != "reply" for section in sections_for(form, mode)):
            form = replace(form, sections=(*form.sections, _OPENING))
        examples = tuple(self._as_reply(example) for example in form.demonstrations)
        chat, opening = render(
            replace(form, demonstrations=examples),
            self._values(prompt, form),
            mode=mode,
            prefill=self._prefill,
            item=self._task.id,
        )
        request = Request(chat, limit, temperature, seed=seed)
        if not self._prefill:
            return _with_advice(request, self._texts["brief"]) if brief else request
        opening += f"\n{self._margin}return" if brief else ""
        return replace(request, prefill=opening, stop=_AFTER_THE_FUNCTION)

    def _whole_request(self, prompt: Prompt, form: Prompt, request: Request) -> Request:
        """A form speaks of one function. For any other task, it gives only its system text."""
        task, values = self._task, self._values(prompt, form)
        system = (m for m in messages(form, "plain", values) if m.role == "system")
        if task.is_script:
            text, opening = _SCRIPT_REQUEST.format(values["description"]), _FENCE
        else:
            text = _TARGETS_REQUEST.format(" and ".join(f"`{one}`" for one in task.targets), values["stub"])
            text += _TESTS_REQUEST.format(values["tests"]) if values["tests"] else ""
            owner = task.targets[0].rpartition(".")[0]
            opening = _FENCE + (f"class {owner}:\n" if owner else "") + self._head
        request = replace(request, messages=(*system, Message("user", text)))
        return replace(request, prefill=opening, stop=("\n```",)) if self._prefill else request

    def _values(self, prompt: Prompt, form: Prompt) -> dict[str, str]:
        """What fills a form's placeholders."""
        settings, margin = dict(form.settings), self._margin
        description, tests = prompt.section("description").text, prompt.section("tests").text
        prose, examples = split_examples(description)
        if examples and not settings["show_examples"]:
            description = prose.rstrip() + description[len(description.rstrip()) :]
        if tests and settings.get("doctests") and self._task.is_function:
            lines = textwrap.indent("\n".join(map(_doctest, tests.splitlines())), margin)
            description, tests = f"{description.rstrip()}\n{lines}\n{margin}", ""
        return {
            "stub": self.stub(prompt.with_text("description", description)),
            "description": inspect.cleandoc(description).strip(),
            "signature": _imports(prompt) + self._head,
            "tests": tests,
        }

    def demonstration(self, completion: str, prompt: Prompt) -> Demonstration | None:
        """This task as a worked example, if its solution is one function with no helper or import."""
        match parse(completion):
            case ast.Module([ast.FunctionDef(decorator_list=[]) as function]) if self._task.is_function:
                start = functions.signature_end(Source(completion), function)
                body = _without_docstrings(completion)[start:].rstrip()
                values = self._values(prompt, form_of(prompt) or self._template)
                return Demonstration(self._task.id, tuple(values.items()), body)
        return None

    def _as_reply(self, example: Demonstration) -> Demonstration:
        """A worked example's answer is a function's body. A reply holds it in a code block."""
        opening = "" if self._prefill else _FENCE + dict(example.values).get("signature", "")
        return replace(example, answer=f"{opening}{example.answer.rstrip()}\n```")

    def read_code(self, request: Request, sample: Sample, prompt: Prompt | None = None) -> Code:
        code = read_program(request.prefill + sample.text, self._task)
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
        prefill = f"{_FENCE}assert {self._task.top_names[0]}"
        return Request(chat, self._max_tokens, 0.2, seed=seed, prefill=prefill, stop=("\n```", "\ndef "))

    def read_tests(self, request: Request, sample: Sample) -> tuple[str, ...]:
        reply = request.prefill + sample.text
        found = (
            parse_asserts(reply, n, MOST_TESTS, truncated=sample.truncated) for n in self._task.top_names
        )
        return tuple(dict.fromkeys(chain.from_iterable(found)))[:MOST_TESTS]

    def prose_request(self, kind: str, temperature: float, description: str) -> Request:
        asked = self._fill(kind, signature=self.signature, description=description)
        return self.paragraph_request(asked, temperature)

    def paragraph_request(self, asked: str, temperature: float) -> Request:
        """For a description of the function."""
        chat = self._chat(asked)
        if not self._prefill:
            return Request(chat, self._max_tokens, temperature)
        start = self._texts["description_start"]
        return Request(chat, self._max_tokens, temperature, prefill=start, stop=("\n",))

    def choice_request(self, asked: str, max_tokens: int) -> Request:
        """For a question whose answer is one letter."""
        return Request((Message("user", asked),), max_tokens, prefill="Answer:" if self._prefill else "")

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
