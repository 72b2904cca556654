"""A table as CSV, Markdown and LaTeX. Whatever its cells hold, they stay text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

from epic.report.blocks import Cell, Estimate, Status, Table, printable

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # A row that starts with one of these would become an argument of the \\ before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{MINUS SIGN}": "$-$",
    }
)


def shown(cell: Cell, spec: str) -> str:
    return " ".join(filter(None, shown_apart(cell, spec)))


def shown_apart(cell: Cell, spec: str) -> tuple[str, str]:
    """The value, and its interval."""
    if isinstance(cell, Estimate):
        interval = "" if cell.low is None else f"[{shown(cell.low, spec)}, {shown(cell.high, spec)}]"
        return shown(cell.value, spec), interval
    if isinstance(cell, int | float):
        return re.sub("^-", "\N{MINUS SIGN}", format(cell, spec)), ""
    return printable(cell.text if isinstance(cell, Status) else cell or ""), ""


def as_csv(table: Table) -> str:
    """Numbers are not rounded, and each end of an interval has its own column."""
    wide = [any(isinstance(row[i], Estimate) for row in table.rows) for i in range(len(table.columns))]
    titles = (
        column.title + end
        for column, is_wide in zip(table.columns, wide, strict=True)
        for end in (("", " low", " high") if is_wide else ("",))
    )
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, titles))
    for row in table.rows:
        writer.writerow(value for pair in zip(row, wide, strict=True) for value in _values(*pair))
    return text.getvalue()


def as_markdown(table: Table) -> str:
    titles, *rows = _escaped(table, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    rule = ["---:" if column.spec else "---" for column in table.columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, rule, *rows))


def as_latex(table: Table) -> str:
    titles, *rows = (" & ".join(row) + r" \\" for row in _escaped(table, lambda text: text.translate(_LATEX)))
    layout = "".join("r" if column.spec else "l" for column in table.columns)
    top = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    return "\n".join([*top, titles, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def _escaped(table: Table, escape: Callable[[str], str]) -> Iterator[list[str]]:
    yield [escape(printable(column.title)) for column in table.columns]
    for row in table.rows:
        yield [escape(shown(cell, column.spec)) for cell, column in zip(row, table.columns, strict=True)]


def _values(cell: Cell, wide: bool) -> Iterable[str | float | None]:
    if isinstance(cell, Estimate):
        return cell
    value = cell.text if isinstance(cell, Status) else cell
    return [_inert(value) if isinstance(value, str) else value, *([None, None] if wide else [])]


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. Some split cells at semicolons too."""
    return re.sub(r"""(^|;)(?=[ "]*[=+\-@])""", r"\1'", printable(text))
