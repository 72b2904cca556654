"""The ways to search from a report. Each returns at its own limits, or raises AllowanceSpent."""

from collections.abc import Callable

from epic.repair.issues.patchpilot import patchpilot
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.tree import io, tot

STRATEGIES: dict[str, Callable[[IssueSearch], None]] = {"patchpilot": patchpilot, "tot": tot, "io": io}
