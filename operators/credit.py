"""Adaptive operator selection by probability matching: effort follows the children that survive."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from random import Random
from typing import Any


@dataclass
class OperatorRecord:
    children: int = 0
    survived: int = 0
    """Those that met every item of their race, and were never shown to be behind."""
    led: int = 0
    """Those that became the fittest so far."""
    tokens: int = 0
    """What making and racing its children took."""


class OperatorCredit:
    """Each operator's record, and its chance to make the next child. No operator's chance falls to 0."""

    def __init__(self, priors: Mapping[str, float]) -> None:
        self._priors = dict(priors)
        self.records = {name: OperatorRecord() for name in priors}

    def shares(self) -> dict[str, float]:
        weights = {
            name: prior
            * (1 + (record := self.records[name]).survived + 2 * record.led)
            / (3 + record.children)
            for name, prior in self._priors.items()
        }
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def draw(self, rng: Random) -> str:
        shares = self.shares()
        return rng.choices(list(shares), list(shares.values()))[0]

    def record(self, operator: str) -> OperatorRecord:
        """The record of an operator, or of another source of children, such as the first forms."""
        return self.records.setdefault(operator, OperatorRecord())

    def table(self) -> list[dict[str, Any]]:
        shares = self.shares()
        return [
            {"name": name, **asdict(one), "share": shares.get(name)} for name, one in self.records.items()
        ]
