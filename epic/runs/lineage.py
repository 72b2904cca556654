"""A scored individual, as a run records it."""

from typing import Any

from epic.engine.individual import Individual
from epic.store.run import IndividualRecord


def record_of(one: Individual, **more_evidence: Any) -> IndividualRecord:
    """Return the record of a scored individual, with `more_evidence` added to its score's evidence."""
    evidence = {**one.score.evidence, **more_evidence}
    objectives = tuple(one.score.objectives.values())
    return IndividualRecord(
        one.number, one.generation, one.parents, one.operator, one.prompt, objectives, evidence
    )
