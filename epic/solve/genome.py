"""What may vary in the prompt that asks for code."""

from epic.core.prompt import Prompt, Section
from epic.operators.genome import Genome
from epic.solve.template import BUNDLED_FORMS, Template

_SPARE = (
    Section("role", "You write short, correct Python."),
    Section("advice", "Mind the edge cases, such as empty input."),
    Section("advice", "Use the standard library where it helps."),
    Section("advice", "Return the same type as the examples do."),
)


def solve_genome(default: Prompt, prefill: bool) -> Genome:
    """Prose never moves to the reply, which a started form opens with code."""
    forms = Template.load(BUNDLED_FORMS).forms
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
