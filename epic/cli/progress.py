"""Shows a run's progress on standard error: a live bar on a terminal, plain lines in a log."""

import difflib
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from epic.core.notices import counted
from epic.models.gateway import LiveTotals
from epic.runs.watcher import Watcher
from epic.solve.forms import without_form
from epic.store.run import IndividualRecord

_SHOWN_WORDS = 40
_QUIET_SECONDS = 60
_LONG_WAIT_SECONDS = 20


def printable(text: str) -> str:
    """Task names and model text must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


class Progress(Watcher):
    def __init__(self, *, verbose: bool) -> None:
        self._verbose = verbose
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._lock = threading.Lock()
        self._prose: dict[str, dict[int, list[str]]] = {}
        self._live: Live | None = None
        self._closed = threading.Event()

    def started(
        self, folder: Path, tasks: int, done: list[bool | None], totals: Callable[[], LiveTotals]
    ) -> None:
        self._tasks, self._done, self._earlier, self._totals = tasks, done, len(done), totals
        self._start = self._last_line = time.monotonic()
        earlier = f", {len(done)} done earlier" if done else ""
        size = f"{counted(tasks, 'task')}{earlier}. " if tasks else ""
        self._say(Text(f"{size}Writing to {folder}"))
        if self._console.is_terminal:
            self._live = Live(
                console=self._console, get_renderable=self._bar, refresh_per_second=2, transient=True
            )
            self._live.start()
        else:
            threading.Thread(target=self._show_life, daemon=True).start()

    def scored(self, task_id: str, individual: IndividualRecord) -> None:
        if self._verbose:
            self._say(self._describe(task_id, individual))

    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        if self._verbose or (self._tasks <= 1 and not detail):
            self._say(Text(printable(f"{task_id}: {remark}" if task_id else remark), "dim" if detail else ""))

    def finished(self, task_id: str, solved: bool | None, remark: str) -> None:
        with self._lock:
            self._done.append(solved)
            self._prose.pop(task_id, None)
        line = Text(printable(f"{task_id}: {remark}"), "green" if solved else "")
        self._say(line if self._live else line.append(f"  [{self._status()}]"))

    def close(self) -> None:
        self._closed.set()
        if self._live:
            self._live.stop()

    def _show_life(self) -> None:
        while not self._closed.wait(1):
            if time.monotonic() - self._last_line > _QUIET_SECONDS:
                self._say(Text(f"[{self._status()}]"))

    def _say(self, line: Text) -> None:
        self._last_line = time.monotonic()
        self._console.print(line)

    def _status(self) -> str:
        done, totals = len(self._done), self._totals()
        parts = [f"{done}/{self._tasks} tasks"] if self._tasks else []
        if graded := done - self._done.count(None):
            parts.append(f"{self._done.count(True) / graded:.0%} pass")
        parts.append(f"{totals.tokens:,} tokens")
        if totals.usd is not None:
            parts.append(f"${totals.usd:.2f}")
        if totals.waiting_seconds > _LONG_WAIT_SECONDS:
            parts.append(f"a call has waited {timedelta(seconds=round(totals.waiting_seconds))}")
        if self._earlier < done < self._tasks:
            left = (time.monotonic() - self._start) / (done - self._earlier) * (self._tasks - done)
            parts.append(f"about {timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def _bar(self) -> RenderableType:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self._tasks or None, len(self._done), width=20), self._status())
        return row

    def _describe(self, task_id: str, individual: IndividualRecord) -> Text:
        prose = " ".join(
            section.text for section in without_form(individual.prompt).sections if section.prose
        )
        words = printable(prose.partition(">>>")[0]).split()
        with self._lock:
            known = self._prose.setdefault(task_id, {})
            known[individual.number] = words
        origin = "".join(f" of #{parent}" for parent in individual.parents if individual.generation > 1)
        heading = f"{printable(task_id)} generation {individual.generation} #{individual.number}"
        line = Text(f"{heading} {individual.operator}{origin}: fitness {individual.fitness:.2f}", "dim")
        parent = known.get(individual.parents[0], []) if individual.parents else []
        if words == parent:
            return line
        shown = _changes(parent, words) if individual.generation > 1 else list(map(Text, words))
        return Text.assemble(
            line, "\n    ", Text(" ").join(shown[:_SHOWN_WORDS]), " ..." if shown[_SHOWN_WORDS:] else ""
        )


def _changes(before: list[str], after: list[str]) -> list[Text]:
    shown: list[Text] = []
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        if kind == "equal":
            shown += map(Text, after[b:b_end])
        else:
            shown.append(Text(f"[{' '.join(before[a:a_end])} -> {' '.join(after[b:b_end])}]", "bold cyan"))
    return shown
