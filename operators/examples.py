"""Changes to a prompt's worked examples: how many, which ones, and how they are shown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from epic.core.notices import counted
from epic.core.prompt import Demonstration, Prompt
from epic.operators.genome import Genome

EXAMPLE_GENES = ("shots", "example_choice", "example_style")
_LONGEST = 6000
"""The characters of the longest example that is used."""


def with_examples(
    prompt: Prompt, pool: Sequence[Demonstration], shots: int, style: str, choice: str, rng: Random
) -> Prompt:
    """Return the prompt with worked examples. Fixed ones that it already has stay, up to the new count.

    Args:
        prompt: The parent.
        pool: The examples to draw from.
        shots: How many to show.
        style: "turns" or "inline".
        choice: "fixed", or "nearest" for those most like each item. The prompt then holds the whole pool.
        rng: The only source of chance.
    """
    pool = [example for example in pool if _length(example) <= _LONGEST]
    if not (shots := min(shots, len(pool))):
        return without_examples(prompt)
    chosen = pool if choice == "nearest" else _drawn(pool, _fixed(prompt), shots, rng)
    prompt = prompt.with_settings(shots=shots, example_choice=choice, example_style=style)
    return replace(prompt, demonstrations=tuple(chosen))


def without_examples(prompt: Prompt) -> Prompt:
    """Return the prompt with no worked examples, and none of their settings."""
    settings = tuple(one for one in prompt.settings if one[0] not in EXAMPLE_GENES)
    return replace(prompt, settings=settings, demonstrations=())


def describe_examples(prompt: Prompt) -> str:
    """Return a phrase such as "4 fixed examples inline"."""
    settings = dict(prompt.settings)
    if not (shots := settings.get("shots", len(prompt.demonstrations))):
        return "no examples"
    style = "inline" if settings.get("example_style") == "inline" else "as turns"
    noun = f"{settings.get('example_choice', 'fixed')} example"
    return f"{counted(int(shots), noun)} {style}"


def redraw_examples(prompt: Prompt, genome: Genome, pool: Sequence[Demonstration], rng: Random) -> Prompt:
    """Return the prompt with new examples, whose count, choice and style are all drawn at random."""
    shots, choice, style = _drawn_genes(genome, rng)
    return with_examples(without_examples(prompt), pool, shots, style, choice, rng)


def vary_examples(
    prompt: Prompt, genome: Genome, pool: Sequence[Demonstration], failed: Sequence[str], rng: Random
) -> Prompt:
    """Make one change to the examples. A swap prefers to bring in an item that the prompt `failed`."""
    if not prompt.demonstrations:
        return redraw_examples(prompt, genome, pool, rng)
    now: dict[str, Any] = {"example_choice": "fixed", "example_style": "turns", **dict(prompt.settings)}
    shots, fixed = now.get("shots", len(prompt.demonstrations)), _fixed(prompt)
    moves = [
        "count",
        "count",
        "style",
        "choice",
        *(["swap", "swap", "redraw", "redraw", "order"] if fixed else []),
    ]
    move = rng.choice(moves)
    if move == "count":
        options = [int(count) for count in genome.choices.get("shots", ())]
        shots = rng.choice(
            [n for n in options if n < shots][-1:] + [n for n in options if n > shots][:2] or [shots]
        )
    elif move in ("style", "choice"):
        name = f"example_{move}"
        now[name] = rng.choice(
            [value for value in genome.choices.get(name, ()) if value != now[name]] or [now[name]]
        )
    elif move == "swap":
        missed = [example for example in pool if example.item in failed and example not in fixed]
        new = _drawn(missed or [e for e in pool if e not in fixed] or pool, [], 1, rng)[0]
        old = rng.choice([example for example in fixed if example.answer == new.answer] or fixed)
        prompt = replace(prompt, demonstrations=tuple(new if one == old else one for one in fixed))
    else:
        prompt = replace(
            prompt, demonstrations=tuple(rng.sample(fixed, len(fixed))) if move == "order" else ()
        )
    return with_examples(prompt, pool, shots, now["example_style"], now["example_choice"], rng)


def _drawn_genes(genome: Genome, rng: Random) -> tuple[int, str, str]:
    shots = rng.choice(genome.choices.get("shots", (0,)))
    choice = rng.choice(genome.choices.get("example_choice", ("fixed",)))
    return int(shots), str(choice), str(rng.choice(genome.choices.get("example_style", ("turns",))))


def _fixed(prompt: Prompt) -> list[Demonstration]:
    return [] if ("example_choice", "nearest") in prompt.settings else list(prompt.demonstrations)


def _drawn(
    pool: Sequence[Demonstration], kept: Sequence[Demonstration], count: int, rng: Random
) -> list[Demonstration]:
    """Draw examples whose answers are as varied as possible. Of two random candidates, the shorter wins."""
    chosen = list(kept[:count])
    while len(chosen) < count and (left := [example for example in pool if example not in chosen]):
        shown = Counter(example.answer for example in chosen)
        fewest = min(shown[example.answer] for example in left)
        rarest = [example for example in left if shown[example.answer] == fewest]
        chosen.append(min(rng.choices(rarest, k=2), key=_length))
    return chosen


def _length(example: Demonstration) -> int:
    return len(example.answer) + sum(len(text) for _, text in example.values)
