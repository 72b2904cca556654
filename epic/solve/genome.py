"""What may vary in the prompt that asks for code."""

from collections.abc import Sequence

from epic.core.prompt import Prompt, Section
from epic.operators.form import with_spare
from epic.operators.genome import Genome
from epic.solve.prompt_builder import is_brief

_SPARE = (
    Section("role", "You write short, correct Python."),
    Section("advice", "Mind the edge cases, such as empty input."),
    Section("advice", "Use the standard library where it helps."),
    Section("advice", "Return the same type as the examples do."),
)
_PLAN = Section("advice", "Start the function's body with a short comment that says how to get the result.")
_PLAN_OPENING = "\n    # Approach:"


def solve_genome(default: Prompt, forms: Sequence[Prompt]) -> Genome:
    return Genome(
        default,
        choices={
            "show_examples": (False, True),
            "doctests": (False, True),
            "brief": (False, True),
            "shots": (0, 1, 2),
            "example_choice": ("fixed", "nearest"),
            "example_style": ("turns",),
        },
        spare=_SPARE,
        forms=forms,
    )


def planning_first(default: Prompt, forms: Sequence[Prompt]) -> Prompt:
    """Return a form with a plan before the code. As a comment, the plan needs no reading of its own."""
    for form in (one for one in forms if not is_brief(one) and not one.demonstrations):
        for section in form.sections:
            if section.place == "reply" and section.text.endswith("{signature}"):
                return form.with_text(section.name, section.text + _PLAN_OPENING)
    return with_spare(default, _PLAN).with_settings(brief=False)


def opens_with_code(form: Prompt) -> bool:
    """Whether just the opening starts the reply. Operators may move sections, but this one must stay."""
    return all((s.place == "reply") == s.name.startswith("opening") for s in form.sections)
