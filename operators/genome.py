"""What may vary in a job's prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from epic.core.prompt import Demonstration, Place, Prompt, Section, Value

RULES, HINTS = "rules", "hints"
"""The sections that a search learns. Each is a heading followed by a list, and each entry is a gene."""


@dataclass(frozen=True)
class Genome:
    """The genes that the operators may change, and the values that each may take."""

    default: Prompt
    choices: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    """The values of each setting, with numbers ascending. `shots` among them lets worked examples evolve."""
    places: Sequence[Place] = ("system", "user")
    """Where a section may go. It holds "reply" only if the model can continue a started reply.

    With no places, the layout does not change.
    """
    spare: Sequence[Section] = ()
    """Sections that may be added. One replaces a section of the same name."""
    forms: Sequence[Prompt] = ()
    """Whole prompts that are worth trying first, the most promising at the front."""
    examples: Sequence[Demonstration] = ()
    """Worked examples from the training split. Without any, the model's own successes serve."""
    protected: Sequence[str] = ()
    """Words that rewording must keep. For a classification, these are its labels."""
    owned: bool = False
    """Whether the default is a user's own text, which `epic.operators.ownership` protects."""
    rule_parts: Sequence[str] = ("",)
    """The joined prompts that may learn rules. A template of one prompt has the single part ""."""
