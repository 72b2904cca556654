"""`epic mutate`: show word mutations. No model is called."""

import ast
import json
import random
import re
import sys
from typing import Annotated, NamedTuple

import typer

from epic.cli.settings import given, with_settings
from epic.core.errors import InputError
from epic.core.seeds import derive_seed
from epic.core.text import encoding_of
from epic.operators.words.mutator import Change, WordMutator, apply

_MAX_CHARACTERS = 1_000_000


class _Prose(NamedTuple):
    start: int
    text: str
    identifiers: frozenset[str] = frozenset()


@with_settings("epic.operators.words.settings:WordSettings")
def mutate(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="Prose or a Python function stub; - reads standard input.")],
    count: Annotated[int, typer.Option(min=1, max=10_000, help="Mutations to show.")] = 3,
    seed: Annotated[int, typer.Option(help="The same seed shows the same mutations.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show word mutations of a text, for free."""
    from epic.operators.words.settings import WordSettings

    mutator = WordSettings.parse(given(context)).words()
    text = _read(text)
    parts = _prose(text)
    mutator.load()
    mutations = [_changes(mutator, parts, random.Random(derive_seed(seed, i))) for i in range(count)]
    if as_json:
        shown = [{"text": apply(text, m), "changes": [c._asdict() for c in m]} for m in mutations]
        typer.echo(json.dumps({"text": text, "sources": mutator.sources(), "mutations": shown}, indent=2))
    else:
        # `echo` drops the highlighting unless it writes to a terminal.
        gap = "\n\n" if "\n" in text.strip() else "\n"
        typer.echo(gap.join(_highlighted(text, changes).rstrip("\r\n") for changes in mutations))
    if not any(mutations):
        typer.echo(
            "No word changed. Code, examples and words that carry the meaning are always kept; for the rest, "
            "try --mutation-probability 1 --word-choice top.",
            err=True,
        )


def _read(text: str) -> str:
    try:
        if text == "-":
            data = sys.stdin.buffer.read(4 * _MAX_CHARACTERS + 4)
            text = data.decode(encoding_of(data))
        text.encode()
    except UnicodeError as error:
        raise InputError("The text is not valid UTF-8. Save it as UTF-8 and try again.") from error
    if not text.strip():
        raise InputError(
            "There is no text to mutate. Give it as the argument, or pipe it to `epic mutate -`."
        )
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"The text has more than {_MAX_CHARACTERS:,} characters. Give one prompt at a time.")
    return text


def _prose(text: str) -> list[_Prose]:
    """The docstrings, if the text is Python that defines functions. Otherwise all of it."""
    from epic.source.functions import docstring
    from epic.source.syntax import Function, Source, parse

    tree = parse(text)
    functions = [node for node in ast.walk(tree) if isinstance(node, Function)] if tree else []
    if not functions:
        return [_Prose(0, text)]
    source, parts = Source(text), []
    for function in functions:
        node = docstring(function)
        if node and (literal := re.match(r"""(?s)[rRuU]?("{3}|'{3}|"|')(.*?)(?<!\\)\1""", source.of(node))):
            names = {function.name, *(a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg))}
            parts.append(_Prose(source.start(node) + literal.start(2), literal[2], frozenset(names)))
    return sorted(parts)


def _changes(mutator: WordMutator, parts: list[_Prose], rng: random.Random) -> list[Change]:
    return [
        change._replace(start=part.start + change.start)
        for part in parts
        for change in mutator.changes(part.text, rng, part.identifiers)
    ]


def _highlighted(text: str, changes: list[Change]) -> str:
    return apply(text, [c._replace(new=typer.style(c.new, fg="green", bold=True)) for c in changes])
