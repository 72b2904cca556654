"""What the result of either kind of repair says: how its search ended, and what that cost."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from epic.models.account import Account


@dataclass(frozen=True)
class RepairResult:
    """A line of tasks.jsonl."""

    task_id: str
    solved: bool = False
    """A patch is plausible or validated. For a benchmark of reports, it passes the hidden tests."""
    stop_reason: str = "error"
    error: str = ""
    samples: dict[str, int] = field(default_factory=dict)
    """How many samples met each fate."""
    calls: int = 0
    tokens_to_first: int | None = None
    """Up to the first plausible patch. For a report, until the best patch was written and judged."""
    tokens: int = 0
    tokens_by_purpose: dict[str, int] = field(default_factory=dict)

    def billed(self, account: Account) -> Self:
        """Return the result with the calls and tokens of its search."""
        return replace(self, calls=account.calls, tokens=account.tokens, tokens_by_purpose=account.by_purpose)

    def record(self) -> dict[str, Any]:
        return asdict(self)
