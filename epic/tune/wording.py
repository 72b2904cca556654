"""The remarks with which a tuning reports its progress."""

from epic.core.prompt import Prompt
from epic.engine.individual import Score
from epic.operators.structure import differences
from epic.tune.tuning import Tuning


def estimate_of(leader: Prompt, tuning: Tuning) -> str:
    """Return a line on the leader of a search."""
    estimates, changed = tuning.estimates(), ", ".join(differences(tuning.default, leader))
    cost = f" at {estimates.cost(leader):,.0f} tokens" if estimates.cost(leader) >= 1 else ""
    number = tuning.individuals[leader].number
    return f"#{number} leads, with about {estimates.score(leader):.0%}{cost} ({changed or 'the default'})"


def result_of(name: str, score: Score) -> str:
    """Return a line on the trials behind a score."""
    seen = score.evidence
    solved = f"{round(seen['solved'], 1):g} of {seen['tasks']}"
    return f"{name} solves {solved}" + (
        f" at {seen['tokens'] / seen['tasks']:,.0f} tokens each" if seen["tokens"] else ""
    )
