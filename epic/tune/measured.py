"""Undoes the changes to a template that no trial put to the test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from epic.core.prompt import Prompt, Value
from epic.operators.structure import part, with_section
from epic.tune.trials import Trials


def as_measured(template: Prompt, trials: Trials, items: Sequence[str]) -> Prompt:
    """The template, with the default's version of each part that made no difference to what it sent.

    For instance, if every first prompt fixed its bug, a change to the second prompt was never tried.
    """
    default, kept = trials.workload.default, template
    undoings: list[Callable[[Prompt], Prompt]] = [
        *(partial(_with_part, name, default) for name in _parts(default)),
        *(partial(with_section, section=section, order=default) for section in default.sections),
        *(partial(_with_setting, name, value) for name, value in default.settings),
    ]
    for undo in undoings:
        plainer = undo(kept)
        if plainer != kept and trials.workload.accepts(plainer) and trials.repeats(plainer, template, items):
            kept = plainer
    trials.known |= {(kept, item): trials.known[template, item] for item in items}
    return kept


def _with_setting(name: str, value: Value, prompt: Prompt) -> Prompt:
    return prompt.with_settings(**{name: value})


def _parts(prompt: Prompt) -> Iterator[str]:
    return filter(None, dict.fromkeys(part(section.name) for section in prompt.sections))


def _with_part(name: str, default: Prompt, prompt: Prompt) -> Prompt:
    """With the default's sections for one of its joined prompts."""
    sections = [s for s in prompt.sections if part(s.name) != name]
    sections += [s for s in default.sections if part(s.name) == name]
    order = {one: place for place, one in enumerate(_parts(default))}
    return replace(
        prompt, sections=tuple(sorted(sections, key=lambda s: order.get(part(s.name), len(order))))
    )
