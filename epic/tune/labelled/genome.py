"""What may vary in a user's own prompt, and the forms of it that are tried first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from epic.core.prompt import Demonstration, Place, Prompt, Section, Value
from epic.operators.examples import with_examples
from epic.operators.genome import Genome
from epic.runs.rendering import COLUMN, slots
from epic.tune.labelled.prompts import named_sections
from epic.tune.labelled.rows import LabelledRow, classes

_SHOTS = (0, 2, 4, 6, 8, 12, 16)
_REPLY_LIMITS = (8, 16, 32, 64, 128, 256, 512, 1024)
_CAPTION_WORDS = 3
_SENTENCE_END = re.compile(r"[.?!:]\s+|\n")


def labelled_genome(
    default: Prompt, training: Sequence[LabelledRow], label: str, rng: Random, *, prefill: bool
) -> Genome:
    names, noun = classes(training), label.replace("_", " ")
    pool = [Demonstration(row.id, tuple(row.values.items()), row.label) for row in training]
    reply: Place = "reply" if prefill else "user"
    listed = ", ".join(names)
    only = f"one of these, and nothing else: {listed}" if names else f"the {noun.lower()}, and nothing else"
    terse = Section("format", COLUMN.sub(r"{\g<0>}", f"Reply with {only}."))
    cue = Section("cue", f"{_caption(label)}:", place=reply)
    spare = [
        terse,
        cue,
        replace(cue, text="Answer:"),
        replace(cue, text=f"The {noun.lower()} is"),
        Section("role", "You are a careful expert."),
        *([] if names else [Section("steps", "Work step by step, and end with the answer.")]),
    ]
    # No tokenizer makes more tokens than bytes.
    longest, most = max(len(row.label.encode()) for row in training), dict(default.settings)["max_tokens"]
    choices: dict[str, Sequence[Value]] = {
        "shots": _SHOTS,
        "example_choice": ("fixed", "nearest"),
        "example_style": ("turns", "inline"),
        "max_tokens": [*(n for n in _REPLY_LIMITS if longest / 2 <= n < int(most)), most],
        "stop": ("",) if any("\n" in row.label for row in training) else ("", "\n"),
    }
    # A started reply goes on to the next example unless it is stopped.
    settings = default.with_settings(stop=choices["stop"][-1]).settings if prefill else default.settings
    instructions, inputs, own_cue = _parts(default)
    cue = replace(cue, text=own_cue or cue.text)
    shots = min(8, max(4, 2 * len(names)))

    def form(*sections: Section, style: str = "", choice: str = "fixed", count: int = shots) -> Prompt:
        prompt = replace(default, sections=sections, settings=settings, demonstrations=())
        return with_examples(prompt, pool, count, style, choice, rng) if style else prompt

    system, answered = _placed(instructions, "system"), (*_placed(inputs, reply), cue)
    forms = [
        form(*instructions, *answered, style="inline"),
        form(*inputs, *instructions, *([cue] if prefill else [terse])),
        form(*instructions, *answered, style="inline", choice="nearest", count=4),
        form(*system, replace(terse, place="system"), *inputs),
        form(*system, *inputs, style="turns"),
        form(*instructions, terse, *answered),
        form(*instructions, *inputs, cue, style="turns", choice="nearest", count=4),
        form(*instructions, *inputs, cue, style="turns"),
    ]
    places: Sequence[Place] = ("system", "user", "reply") if prefill else ("system", "user")
    return Genome(default, choices, places, spare, forms, pool, names, owned=True)


def _placed(sections: Sequence[Section], place: Place) -> list[Section]:
    return [replace(section, place=place) for section in sections]


def _caption(column: str) -> str:
    return column[:1].upper() + column[1:].replace("_", " ")


def _parts(prompt: Prompt) -> tuple[list[Section], list[Section], str]:
    """The prompt's instructions, its inputs, and its closing cue, such as "Answer:", if it has one."""
    texts = [piece for section in prompt.sections for piece in _pieces(section)]
    cued = texts[-1].endswith(":") and len(texts[-1].split()) <= _CAPTION_WORDS and "{" not in texts[-1]
    sections = named_sections(texts[:-1] if cued else texts)
    return (
        [section for section in sections if not slots(section, COLUMN)],
        [section for section in sections if slots(section, COLUMN)],
        texts[-1] if cued else "",
    )


def _pieces(section: Section) -> Iterator[str]:
    """A paragraph's opening sentences, the part with its placeholders, and its closing lines."""
    text = section.text.strip()
    found = [match for match in COLUMN.finditer(text) if not match[1].startswith("{")]
    if not found or "```" in text or re.search(r'"""|</\w+>', text):  # Marks around an input stay with it.
        yield text
        return
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text, 0, found[0].start()))]
    start = starts[-1]
    if len(starts) > 1:
        before = text[starts[-2] : start].strip()
        start = starts[-2] if before.endswith(":") and len(before.split()) <= _CAPTION_WORDS else start
    end = text.find("\n", found[-1].end()) if "\n" in text[found[-1].end() :] else len(text)
    middle = text[start:end]
    middle = f"{_caption(found[0][1])}: {middle}" if middle == found[0][0] else middle
    yield from filter(None, (text[:start].strip(), middle, text[end:].strip()))
