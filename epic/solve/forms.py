"""A form is a prompt that asks for code, with placeholders for any task. It can travel in a task's prompt."""

from dataclasses import replace

from epic.core.prompt import Prompt

_PREFIX = "form."


def with_form(prompt: Prompt, form: Prompt) -> Prompt:
    """The task's prompt, which is to be sent in this form and not in the run's template."""
    named = (replace(section, name=_PREFIX + section.name) for section in form.sections)
    return replace(form, sections=(*without_form(prompt).sections, *named))


def without_form(prompt: Prompt) -> Prompt:
    return Prompt(tuple(section for section in prompt.sections if not section.name.startswith(_PREFIX)))


def form_of(prompt: Prompt) -> Prompt | None:
    sections = tuple(
        replace(section, name=section.name.removeprefix(_PREFIX))
        for section in prompt.sections
        if section.name.startswith(_PREFIX)
    )
    return replace(prompt, sections=sections) if sections else None
