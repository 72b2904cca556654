"""Adaptive operator selection by probability matching: effort follows the children that survive."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from random import Random
from typing import Any


@dataclass
class OperatorRecord:
    children: int = 0
    """The children that cost tokens. One that was never measured says nothing of its operator."""
    survived: int = 0
    """The children that are estimated to be fitter than their parent."""
    led: int = 0
    """The children that were the fittest at the end of some generation."""
    tokens: int = 0
    """What making and measuring its children took."""


class OperatorCredit:
    """Each operator's record, and its chance to make the next child. No operator's chance falls to 0."""

    def __init__(self, priors: Mapping[str, float]) -> None:
        self._priors = dict(priors)
        self.records = {name: OperatorRecord() for name in priors}

    def shares(self) -> dict[str, float]:
        """Return each operator's probability: its prior times its smoothed rate of success."""
        weights = {}
        for name, prior in self._priors.items():
            record = self.records[name]
            weights[name] = prior * (1 + record.survived + 2 * record.led) / (3 + record.children)
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def draw(self, rng: Random) -> str:
        """Return the name of the operator that makes the next child."""
        shares = self.shares()
        return rng.choices(list(shares), list(shares.values()))[0]

    def record(self, operator: str) -> OperatorRecord:
        """Return the record of an operator, or of another source of children, such as the first forms."""
        return self.records.setdefault(operator, OperatorRecord())

    def table(self) -> list[dict[str, Any]]:
        """Return each record with its operator's name and share, for the summary."""
        shares = self.shares()
        return [
            {"name": name, **asdict(one), "share": shares.get(name)} for name, one in self.records.items()
        ]
