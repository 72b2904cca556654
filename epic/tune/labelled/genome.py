"""What may vary in a user's own prompt, and the forms of it that are tried first."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from epic.core.prompt import Demonstration, Place, Prompt, Section, Value
from epic.operators.examples import with_examples
from epic.operators.genome import Genome
from epic.operators.lists import without_learnt
from epic.operators.passages import INPUT, may_part
from epic.runs.rendering import COLUMN, slots
from epic.tune.labelled.prompts import named_sections
from epic.tune.labelled.rows import LabelledRow, classes

_SHOTS = (0, 2, 4, 6, 8, 12, 16)
_REPLY_LIMITS = (8, 16, 32, 64, 128, 256, 512, 1024)
_ROOM_TO_REASON = 128
"""The least limit on a reply's tokens with which the model may be asked to reason first."""
_STEPS = Section(
    "working", 'First work it out in a few short steps. Then end with "Final answer:" and your answer.'
)
_FIRST_STEP = Section("reasoning", "Steps:\n1.", place="reply")
_CAPTION_WORDS = 3
_INPUT_LINES = re.compile(rf"(?:^|(?<=[a-z]{{3}}[.?!] )){INPUT.pattern}(?:\n{INPUT.pattern})*$", re.MULTILINE)


def labelled_genome(
    default: Prompt,
    training: Sequence[LabelledRow],
    label: str,
    rng: Random,
    *,
    prefill: bool,
    prose: bool = False,
) -> Genome:
    """Return what may vary in a user's prompt.

    Args:
        default: The user's prompt, with `max_tokens` among its settings.
        training: The rows that may serve as worked examples.
        label: The name of the label's column, from which a cue such as "Team:" is made.
        rng: Draws the forms' examples.
        prefill: Whether the model can continue a started reply.
        prose: Whether the metric finds the answer in a longer reply, so that the model may reason first.
    """
    names, noun = classes(training), label.replace("_", " ")
    pool = [Demonstration(row.id, tuple(row.values.items()), row.label) for row in training]
    reply: Place = "reply" if prefill else "user"
    listed = ", ".join(names)
    only = f"one of these, and nothing else: {listed}" if names else f"the {noun.lower()}, and nothing else"
    terse = Section("format", COLUMN.sub(r"{\g<0>}", f"Reply with {only}."))
    cue = Section("cue", f"{_caption(label)}:", place=reply)
    longest, most = max(len(row.label.encode()) for row in training), dict(default.settings)["max_tokens"]
    may_reason = prose and int(most) >= _ROOM_TO_REASON and _STEPS.text not in default.text
    reasoning = [_STEPS, _FIRST_STEP][: 1 + prefill] if may_reason else []
    spare = [
        terse,
        cue,
        replace(cue, text="Answer:"),
        replace(cue, text=f"The {noun.lower()} is"),
        Section("role", "You are a careful expert."),
        *reasoning,
        *([] if names or prose else [Section("steps", "Work step by step, and end with the answer.")]),
    ]
    own_stop = dict(default.settings).get("stop", "")
    one_line = all(row.label and "\n" not in row.label for row in training)
    choices: dict[str, Sequence[Value]] = {
        "shots": _SHOTS,
        "example_choice": ("fixed", "nearest"),
        "example_style": ("turns", "inline"),
        # A limit must have room for the longest label, at two bytes a token.
        "max_tokens": [*(n for n in _REPLY_LIMITS if longest / 2 <= n < int(most)), most],
        "stop": ("", "\n") if one_line and not own_stop else (own_stop,),
    }
    # A started reply goes on to the next example unless it is stopped.
    settings = default.with_settings(stop=choices["stop"][-1]).settings if prefill else default.settings
    instructions, inputs, own_cue = _parts(default)
    cue = replace(cue, text=own_cue or cue.text)
    closing = [cue] if own_cue else []
    shots = min(8, max(4, 2 * len(names)))

    def form(*sections: Section, style: str = "", choice: str = "fixed", count: int = shots) -> Prompt:
        prompt = replace(default, sections=sections, settings=settings, demonstrations=())
        return with_examples(prompt, pool, count, style, choice, rng) if style else prompt

    system, answered = _placed(instructions, "system"), (*_placed(inputs, reply), cue)
    forms = [
        form(*instructions, *answered, style="inline"),
        form(*inputs, *instructions, *([cue] if prefill else [terse, *closing])),
        form(*instructions, *answered, style="inline", choice="nearest", count=4),
        form(*system, replace(terse, place="system"), *inputs, *closing),
        form(*system, *inputs, *closing, style="turns"),
        form(*instructions, terse, *answered),
        form(*instructions, *inputs, cue, style="turns", choice="nearest", count=4),
        form(*instructions, *inputs, cue, style="turns"),
    ]
    if reasoning:
        sections = (*instructions, *inputs, *_placed(closing, "user"), *reasoning)
        forms.insert(0, replace(default, sections=sections, demonstrations=()))
    places: Sequence[Place] = ("system", "user", "reply") if prefill else ("system", "user")
    return Genome(default, choices, places, spare, forms, pool, names, owned=True)


def cuts_reasoning_short(prompt: Prompt) -> bool:
    """Return whether the prompt asks for steps, but has a stop text, cue or example that leaves none."""
    started = "\n".join(section.text for section in prompt.sections if section.place == "reply")
    if _STEPS.text not in prompt.text and _FIRST_STEP.text not in started:
        return False
    stops = dict(prompt.settings).get("stop") == "\n"
    return stops or bool(prompt.demonstrations) or (bool(started) and not started.endswith(_FIRST_STEP.text))


def _placed(sections: Sequence[Section], place: Place) -> list[Section]:
    return [replace(section, place=place) for section in sections]


def _caption(column: str) -> str:
    return column[:1].upper() + column[1:].replace("_", " ")


def _parts(prompt: Prompt) -> tuple[list[Section], list[Section], str]:
    """Return the prompt's instructions, its inputs, and its closing cue, such as "Answer:", if it has one."""
    own = without_learnt(prompt).sections
    started = [section.text for section in own if section.place == "reply" and not slots(section, COLUMN)]
    pieces = [
        replace(section, text=text)
        for section in _joined([section for section in own if section.text not in started])
        for text in _pieces(section.text)
    ]
    last = pieces[-1].text
    if not started and last.endswith(":") and len(last.split()) <= _CAPTION_WORDS and "{" not in last:
        started = [pieces.pop().text]
    named = named_sections(piece.text for piece in pieces)
    sections = [replace(one, place=piece.place) for one, piece in zip(named, pieces, strict=True)]
    return (
        [section for section in sections if not slots(section, COLUMN)],
        [section for section in sections if slots(section, COLUMN)],
        "\n".join(started),
    )


def _joined(sections: Sequence[Section]) -> list[Section]:
    """Join the paragraphs that must stay together, such as a heading and its input."""
    joined = list(sections[:1])
    for index, section in enumerate(sections[1:], 1):
        before, after = ("\n\n".join(s.text for s in side) for side in (sections[:index], sections[index:]))
        if section.place == joined[-1].place and not may_part(before, after):
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text}\n\n{section.text}")
        else:
            joined.append(section)
    return joined


def _pieces(text: str) -> list[str]:
    """Split a paragraph around its inputs, if each stands alone on a line or after the last sentence."""
    found = _INPUT_LINES.search(text)
    if not found or not slots(Section("", found[0]), COLUMN):
        return [text]
    before, inputs, after = text[: found.start()].rstrip(), found[0], text[found.end() :].strip()
    if slots(Section("", before + after), COLUMN) or not (
        may_part(before, text[found.start() :]) and may_part(text[: found.end()], after)
    ):
        return [text]
    bare = COLUMN.fullmatch(inputs)
    return [piece for piece in (before, f"{_caption(bare[1])}: {inputs}" if bare else inputs, after) if piece]
