"""What may vary in the prompt that asks for code."""

from collections.abc import Sequence

from epic.core.prompt import Prompt, Section
from epic.operators.genome import Genome

_SPARE = (
    Section("role", "You write short, correct Python."),
    Section("advice", "Mind the edge cases, such as empty input."),
    Section("advice", "Use the standard library where it helps."),
    Section("advice", "Return the same type as the examples do."),
)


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


def opens_with_code(form: Prompt) -> bool:
    """Whether just the opening starts the reply. Operators may move sections, but this one must stay."""
    return all((s.place == "reply") == s.name.startswith("opening") for s in form.sections)
