"""Results of other test tools: from JUnit XML, or else from the exit status and the output."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from epic.core.suites import Frame
from epic.sandbox.profile import MB
from epic.sandbox.project.results import WHOLE, Result, SuiteRun

_LARGEST_REPORT = 64 * MB
_JVM_FRAME = re.compile(r"at (?:\S+/)?((?:\w+\.)*)[\w$]+\.[\w$<>]+\((\w+\.\w+):(\d+)\)")
_PLACE = re.compile(r"""([\w./-]+\.\w+)(?::\[?|", line )(\d+)""")
_COUNT = re.compile(
    r"^OK \((\d+) tests?\)|^Tests run: (\d+)|^Ran (\d+) tests?|^(?:#|\u2139) pass (\d+)"
    r"|(\d+) tests successful|\b(\d+) (?:passed|passing)\b",
    re.MULTILINE,
)
_TELLING = re.compile(r"error|exception|assert|expected|panic|fail", re.IGNORECASE)
_NOISE = re.compile(r"Picked up |\s*at \S|Traceback |There w(as|ere) \d+ failure|Time: |\s*$")
_DURATION = re.compile(r"\(?\b\d+([.,]\d+)? ?(ms|s|sec|seconds)\b\)?")


def read_junit(run: SuiteRun, reports: Iterable[Path], files: Sequence[str]) -> bool:
    """Whether any of the files was a report."""
    found = False
    for report in reports:
        try:
            if report.is_symlink() or not report.is_file() or report.stat().st_size > _LARGEST_REPORT:
                continue
            root = ElementTree.parse(report).getroot()
        except (OSError, ElementTree.ParseError, ValueError, LookupError):
            continue
        if root.tag not in ("testsuite", "testsuites"):
            continue
        found = True
        seen: Counter[str] = Counter()
        for case in root.iter("testcase"):
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            seen[name] += 1
            run.add(name if seen[name] == 1 else f"{name} #{seen[name]}", _case(case, files))
    return found


def _case(case: ElementTree.Element, files: Sequence[str]) -> Result:
    problem = next((child for child in case if child.tag in ("failure", "error")), None)
    if problem is None:
        skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
        return Result("skipped" if skipped else "passed")
    text = problem.text or ""
    kind, message = problem.get("type", "").rpartition(".")[2], problem.get("message") or excerpt(text)
    return Result("failed", f"{kind}: {message}" if kind else message, frames_in(text, files))


def read_status(run: SuiteRun, files: Sequence[str]) -> None:
    """The whole command as one test."""
    counts = [int(max(groups)) for groups in _COUNT.findall(run.output)]
    run.count = sum(counts) if counts else None
    run.results[WHOLE] = whole_failure(run, files) if run.status else Result("passed")


def whole_failure(run: SuiteRun, files: Sequence[str]) -> Result:
    message = excerpt(run.output) or f"The command ended with status {run.status}."
    return Result("failed", message, frames_in(run.output, files), group=True)


def excerpt(output: str) -> str:
    """The few lines most likely to say what went wrong."""
    lines = [_DURATION.sub("", line).strip() for line in output.splitlines() if not _NOISE.match(line)]
    return "\n".join([line for line in lines if _TELLING.search(line)][:3] or lines[-3:])


def frames_in(text: str, files: Sequence[str]) -> tuple[Frame, ...]:
    """The project's places that a stack trace or a compiler names, outermost first."""
    places = [(package.replace(".", "/") + name, line) for package, name, line in _JVM_FRAME.findall(text)]
    frames: list[Frame] = []
    for name, line in list(dict.fromkeys(places or _PLACE.findall(text)))[:200]:
        name = "/" + name.removeprefix("./")
        ends = [path for path in files if name.endswith("/" + path)]
        matches = [max(ends, key=len)] if ends else [path for path in files if path.endswith(name)]
        if len(matches) == 1:
            frames.append(Frame(matches[0], int(line)))
    return tuple(frames if "most recent call last" in text else reversed(frames))[-40:]
