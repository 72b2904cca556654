"""PatchPilot's first stage: a script that shows the bug."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from epic.repair.issues import reading
from epic.repair.issues.search import IssueSearch, clipped
from epic.repair.issues.values import Reproduction
from epic.sandbox.project.scripts import ScriptRun
from epic.source.index.report import exceptions
from epic.source.syntax import parse

STAGE = "reproduction"
SLIPS = ("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError", "UnboundLocalError")
"""Unless the report names one, these are the fault of a script or a patch."""
_PAPERS_FILES, _FILES_FOR_ONE_MORE = 3, 20
_RANKED_NAMES, _NAMES_A_MODULE = 3, 12
_SHARE = 3
"""A bug that cannot be reproduced must leave most of the allowance to the other stages."""
_OUTPUT_CHARACTERS, _AT_ONCE = 2000, 4


def reproduce(search: IssueSearch) -> None:
    if search.script is not None:
        run = search.environment.run_script(search.script, {})
        search.reproduction = Reproduction(
            search.script, run, clipped(search.issue.report, 2000), run.status != 0
        )
        return search.record(STAGE, "the given script was run", _transcript(search.script, run))
    if not search.settings.reproduction:
        return None
    behaviour, seen = _behaviour(search), set()
    values = {"behaviour": behaviour, "modules": "\n".join(_imports(search)), "feedback": ""}
    for number, script in enumerate(_scripts(search, values), 1):
        if not parse(script) or script in seen:
            fault = "It was tried before." if script in seen else "It is not valid Python."
            transcript = fenced(script)
        else:
            seen.add(script)
            run = search.environment.run_script(script, {})
            transcript = _transcript(script, run)
            fault = _broken_rule(search, script, run, behaviour) or _objection(search, script, run, behaviour)
            if not fault:
                search.reproduction = Reproduction(script, run, behaviour, search.settings.judge == "status")
                return search.record(STAGE, f"script {number} reproduces the bug", transcript)
        search.record(STAGE, f"script {number} is rejected. {fault}", transcript)
        values["feedback"] = f"{transcript}\n{fault}"
    return search.record(STAGE, "the bug was not reproduced")


def fenced(text: str, language: str = "python") -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def shown(run: ScriptRun) -> str:
    ending = "It did not finish." if run.status is None else f"Exit status {run.status}."
    return f"{clipped(run.output, _OUTPUT_CHARACTERS)}\n{ending}".strip()


def raised(run: ScriptRun) -> str:
    """The name of the exception that ended the script, if one did."""
    last = run.output.rpartition("Traceback (most recent call last):")[2] if run.status else ""
    found = re.search(r"^(?:\w+\.)*([A-Z]\w*)(?::|$)", last, re.M)
    return found[1] if found else ""


def _transcript(script: str, run: ScriptRun) -> str:
    return f"{fenced(script)}\nOutput:\n{shown(run)}"


def _scripts(search: IssueSearch, values: Mapping[str, str]) -> Iterator[str]:
    """Each call reads `values` anew, for the last script's fault."""
    start = "```python\n" + "".join(f"{line}\n" for line in values["modules"].split("\n")[:1] if line)
    left = search.settings.reproduction_tries
    while left:
        if search.client.is_small:  # A small model copies a rejected script, so it is shown none.
            request = search.request("script", {**values, "feedback": ""}, n=min(left, _AT_ONCE), start=start)
        else:
            request = search.request("script", values)
        left -= request.n
        yield from (reading.script(s.text, s.truncated) for s in search.ask(STAGE, request, "```"))
        if search.client.spent > search.settings.allowance // _SHARE:
            return


def _behaviour(search: IssueSearch) -> str:
    [sample] = search.ask(STAGE, search.request("behaviour", {}, start="Expected:"), "\n\n\n", "```")
    search.record(STAGE, "the report was summed up", sample.text.strip())
    return sample.text.strip() or clipped(search.issue.report, 2000)


def _imports(search: IssueSearch) -> list[str]:
    """So that a script need not guess the layout: the best-ranked names, and then the top modules' own."""
    places = search.environment.rank(search.issue.report)[1]
    ranked = (_import(place.path, [place.name.partition(".")[0]]) for place in places)
    lines = list(dict.fromkeys(filter(None, ranked)))[:_RANKED_NAMES]
    # A report in a user's own words matches few names, or the wrong ones.
    named = set(re.findall(r"\w+", search.issue.report))
    if any(line.rpartition(" ")[2] in named for line in lines):
        return lines
    public = (_import(path, names[:_NAMES_A_MODULE]) for path, names in search.environment.public_names())
    return list(dict.fromkeys([*lines, *filter(None, public)]))


def _import(path: str, names: Sequence[str]) -> str:
    """Empty if Python cannot import these."""
    pure = PurePosixPath(path.removeprefix("src/"))
    parts = [part for part in pure.with_suffix("").parts if part != "__init__"]
    if pure.suffix != ".py" or not parts or not all(map(str.isidentifier, [*parts, *names])):
        return ""
    return f"from {'.'.join(parts)} import {', '.join(names)}" if names else f"import {'.'.join(parts)}"


def _broken_rule(search: IssueSearch, script: str, run: ScriptRun, behaviour: str) -> str:
    named = exceptions(search.issue.report)
    if (error := raised(run)) in SLIPS and error not in named:
        return f"It fails by itself, with {error}."
    least = search.settings.least_files
    if least is None:
        least = min(_PAPERS_FILES, 1 + search.environment.overview().files // _FILES_FOR_ONE_MORE)
    if len(run.files) < least:
        return f"It runs {len(run.files)} of the project's files, and must run {least} or more."
    if least and not run.called and not any(f'{path}", line' in run.output for path in run.files):
        return "It calls none of the project's functions."  # Nor does an import fail within the project.
    # An exception that the report asks for cannot be there before the fix.
    expected, _, wrong = behaviour.partition("Wrong:")
    wanted = [name for name in named if not wrong or name in wrong or name not in expected]
    if wanted and not any(name in run.output for name in wanted):
        return f"Its output lacks {' or '.join(wanted[:3])}, which the report names."
    return ""


def _objection(search: IssueSearch, script: str, run: ScriptRun, behaviour: str) -> str:
    if search.settings.judge == "status":
        return "It does not fail." if run.status == 0 else ""
    values = {"behaviour": behaviour, "script": fenced(script), "output": shown(run)}
    [sample] = search.ask(STAGE, search.request("reproduced", values, start="Answer:"), "\n\n")
    said = " ".join(sample.text.removeprefix("Answer:").split())
    return "" if reading.agrees(said) else f"The model does not see the bug in its output: {said[:200]}"
