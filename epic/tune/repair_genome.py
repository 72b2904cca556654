"""What may vary in the repair templates, the forms that are tried first, and a project's worked examples."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from textwrap import dedent

from epic.core.prompt import Prompt, Section, Value
from epic.datasets.bugs.solved import SolvedBug
from epic.operators.genome import Genome
from epic.operators.structure import base_name
from epic.repair.reading import head_of
from epic.repair.sites import bug_sites, made_sites
from epic.repair.templates import Example
from epic.source.edits import split_lines

_CHOICES: Mapping[str, Sequence[Value]] = {
    "samples": (1, 2, 4, 8, 12, 20, 50, 100),
    "output_tokens": (50, 100, 150, 200, 300, 400, 600, 900, 1500, 2500),
    "temperature": (0.2, 0.4, 0.6, 0.8, 1.0, 1.2),
    "context_lines": (0, 2, 4, 8, 30, 60),
    "lead_lines": (0, 2, 4, 8, 16, 30),
    "show_faulty": ("auto", "always", "never"),
    "failure_detail": ("error", "assertion", "full"),
    "failure_characters": (40, 80, 200, 400),
    "history_tokens": (0, 75, 150, 300, 600),
    "examples": ("given", "training"),
    "retry_temperature": (0.2, 0.4, 0.6, 0.8, 1.0, 1.2),
    "code_characters": (500, 1000, 2000, 4000, 8000),
    "place_characters": (600, 1200, 2400, 4800),
    "test_characters": (0, 400, 800, 1500, 3000),
    "traceback_frames": (0, 2, 6, 12),
    "tries": (2, 3, 4),
}
"""No limit on a reply or on a whole search is a gene. Easy bugs never reach one, so a search would lower it
until harder bugs fail. For the same reason a page keeps a second try, which may change more than a line."""
_VARIABLES = Section("explore.variables", "Variables where it failed: {variables}")
_EXAMPLE = Section("explore.example", "An earlier bug:\n{example}")
_REASON = Section("explore.reason:plain", "Before any code, say in two sentences what is wrong.")
_CAUSE_FIRST = {
    "explore.request:started": "Fix the code, not the test. Reply in exactly three lines:\n"
    "Cause: one short sentence\nReplace: `the wrong line of the code`\nWith: `the corrected line`",
    "explore.opening:started": "Cause:",
}
"""A started reply that gives a diagnosis before its edit."""
_CUTS: Sequence[Mapping[str, Value]] = (
    {"code_characters": 1000, "test_characters": 400},
    {"context_lines": 2, "history_tokens": 75, "failure_detail": "assertion"},
    {"code_characters": 1000, "traceback_frames": 2},
)
_EXAMPLES, _LONGEST_EXAMPLE = 3, 1200


def repair_genome(default: Prompt, first_kind: str) -> Genome:
    """Return what may vary in the joined prompts. Rules go into the prompt `first_kind`."""
    names = {base_name(name) for name, _ in default.settings}
    choices = {name: values for name, values in _CHOICES.items() if name in names}
    explores = any(section.name.startswith("explore.") for section in default.sections)
    forms = [_with_settings(default, cut) for cut in _CUTS] + (
        list(_with_other_evidence(default)) if explores else []
    )
    spare = (_VARIABLES, _EXAMPLE, _REASON) if explores else ()
    return Genome(
        default, choices, spare=spare, forms=[one for one in forms if one != default], rule_parts=[first_kind]
    )


def _with_other_evidence(default: Prompt) -> Iterator[Prompt]:
    yield _before("{code}", _VARIABLES, default)
    yield _with_settings(_before("{test}", _EXAMPLE, default), {"examples": "training"})
    if any(section.name in _CAUSE_FIRST for section in default.sections):
        sections = (replace(one, text=_CAUSE_FIRST.get(one.name, one.text)) for one in default.sections)
        yield replace(default, sections=tuple(sections))
    else:
        yield _before("{feedback}", _REASON, default)


def _before(placeholder: str, new: Section, prompt: Prompt) -> Prompt:
    """Return the prompt with a new section ahead of the first that has the placeholder."""
    rest = [section for section in prompt.sections if section.name != new.name]
    at = next((n for n, section in enumerate(rest) if placeholder in section.text), 0)
    return replace(prompt, sections=(*rest[:at], new, *rest[at:]))


def _with_settings(prompt: Prompt, values: Mapping[str, Value]) -> Prompt:
    return replace(prompt, settings=tuple((n, values.get(base_name(n), v)) for n, v in prompt.settings))


def worked_examples(bugs: Sequence[SolvedBug], from_history: Container[str]) -> tuple[Example, ...]:
    """Return the smallest fixes of a few functions, so that every bug has one that is not about itself.

    Args:
        bugs: The training bugs.
        from_history: The names of the bugs that the project once had. Theirs serve, if two are short.
    """
    examples = {solved.bug.id: example for solved in bugs if (example := _example(solved))}
    real = _smallest(example for name, example in examples.items() if name in from_history)
    if len(real) > 1 and real[1].size <= _LONGEST_EXAMPLE:
        return real
    return _smallest(examples.values())


def _smallest(examples: Iterable[Example]) -> tuple[Example, ...]:
    chosen: dict[str, Example] = {}
    for example in sorted(examples, key=lambda example: example.size):
        chosen.setdefault(example.function.split(".")[-1], example)
    return tuple(chosen.values())[:_EXAMPLES]


def _example(solved: SolvedBug) -> Example | None:
    site = (made_sites if solved.bug.location is None else bug_sites)(solved.bug)[-1]
    buggy, fixed = split_lines(solved.bug.program), split_lines(solved.fix)
    ends = (buggy, site.bottom), (fixed, site.bottom + len(fixed) - len(buggy))
    before, after = (_bare(lines[site.first - 1 : end]) for lines, end in ends)
    return Example(site.name, before, after) if site.mode == "function" and before != after else None


def _bare(function: list[str]) -> str:
    """Return the function without its indentation and its docstring."""
    header, doc = head_of("\n".join(function))
    return dedent("\n".join(function[:header] + function[doc:]))
