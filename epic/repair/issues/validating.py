"""PatchPilot's fourth stage: the script and the tests judge each patch, and votes settle what they cannot."""

from collections import Counter
from collections.abc import Sequence

from epic.repair.issues import reading
from epic.repair.issues.reproducing import SLIPS, fenced, raised, shown
from epic.repair.issues.search import IssueSearch, clipped
from epic.repair.issues.values import Candidate, Reproduction
from epic.repair.sources import Texts
from epic.sandbox.project.changes import exits
from epic.sandbox.project.regressions import Comparison
from epic.sandbox.project.scripts import ScriptRun
from epic.source.index.report import exceptions

STAGE = "validation"
_OPTION_CHARACTERS = 2000


def validate(search: IssueSearch, candidate: Candidate) -> None:
    """Judge a patch. If a needless part of it may be all that is wrong, judge the rest as another patch."""
    rest = candidate.files
    if candidate.overfit:
        search.record(STAGE, f"patch {candidate.number}: {candidate.status}", candidate.overfit)
        rest = search.reducer.without_special_cases(rest)
    elif search.settings.validation:
        _run(search, candidate)
        if candidate.status in ("failing", "regression"):
            rest = search.reducer.without_unused(rest, imports=True)
    if rest and rest != candidate.files:
        other = search.propose(rest, f"a part of patch {candidate.number}", candidate.earlier)
        if other:
            validate(search, other)


def reduce(search: IssueSearch, candidate: Candidate) -> None:
    """Replace a patch by its cleanest form with which the script and the tests do the same. Asks no model."""
    environment, script = search.environment, search.reproduction

    def outcome(files: Texts) -> object:
        if not search.settings.validation:
            return None
        tests = environment.run_tests(files) if environment.overview().tests else Comparison()
        shows = _gist(environment.run_script(script.script, files)) if script else None
        return list(tests.broken), list(tests.mended), shows

    files = search.reducer.reduced(candidate.files, outcome, candidate.earlier)
    if files != candidate.files:
        search.record(STAGE, f"patch {candidate.number} was reduced from this", candidate.diff)
        candidate.files, candidate.diff = files, environment.diff(files)


def _run(search: IssueSearch, candidate: Candidate) -> None:
    if search.environment.overview().tests:
        candidate.tests = search.environment.run_tests(candidate.files)
    if script := search.reproduction:
        run = search.environment.run_script(script.script, candidate.files)
        candidate.output = shown(run)
        # A patch that ends the process keeps a script from reaching its checks.
        cuts_short = run.status == 0 and _adds_exit(search, candidate)
        candidate.fixes = None if cuts_short else _shows_fix(search, script, run)
        differs = _gist(run) != _gist(script.run) and run.status is not None and raised(run) not in SLIPS
        candidate.further = differs and candidate.fixes is False
        search.tokens_to[candidate.number] = search.client.tokens
    search.record(STAGE, f"patch {candidate.number}: {candidate.status}", findings(candidate))


def findings(candidate: Candidate) -> str:
    lines = [candidate.overfit] if candidate.overfit else []
    if candidate.fixes is not None:
        verdict = "shows the expected behaviour" if candidate.fixes else "still shows a fault"
        lines.append(f"The script {verdict}:\n{candidate.output}")
    if tests := candidate.tests:
        lines.append(f"Tests that it breaks: {_some(tests.broken)}.")
        if failure := tests.failure:
            lines += filter(None, (failure.assertion, failure.message[:400]))
        if tests.mended:
            lines.append(f"Tests that it mends: {_some(tests.mended)}.")
    return "\n".join(lines)


def leaders(search: IssueSearch) -> list[Candidate]:
    """The patches that nothing which ran can tell apart from the best."""
    ranked = search.ranked()
    return [one for one in ranked if one.progress == ranked[0].progress and not one.overfit]


def majority_vote(search: IssueSearch) -> None:
    """Of the leaders, the patch that was written most often wins. The model breaks a tie."""
    best = leaders(search)
    if len(best) < 2 or best[0].status != "unvalidated":
        return
    tied = [candidate for candidate in best if candidate.votes == best[0].votes]
    if len(tied) > 1:
        for candidate, votes in zip(tied, vote(search, STAGE, [c.diff for c in tied], 1), strict=True):
            candidate.rating = votes
    tally = "\n".join(f"Patch {candidate.number}: written {candidate.votes} times" for candidate in best)
    how = "the model's tie-break" if len(tied) > 1 and any(c.rating for c in tied) else "the vote"
    search.record(STAGE, f"patch {search.ranked()[0].number} wins {how}", tally)


def vote(search: IssueSearch, stage: str, options: Sequence[str], ballots: int) -> list[int]:
    """Each option's votes."""
    listed = (f"Choice {n}:\n{clipped(text, _OPTION_CHARACTERS)}" for n, text in enumerate(options, 1))
    request = search.request(
        "vote", {"options": "\n\n".join(listed)}, n=ballots, start="The best choice is Choice"
    )
    samples = search.ask(stage, request, "\n", ".")
    votes = Counter(reading.conclusion(sample.text, "choice", len(options)) for sample in samples)
    return [votes[number] for number in range(1, len(options) + 1)]


def _shows_fix(search: IssueSearch, script: Reproduction, run: ScriptRun) -> bool:
    """The model is asked only where no rule can tell."""
    if run.status is None or _gist(run) == _gist(script.run):
        return False
    if script.by_status:
        return run.status == 0
    if run.status and raised(run) not in _asked_for(search.issue.report, script):
        return False
    values = {"behaviour": script.behaviour, "script": fenced(script.script)}
    values |= {"before": shown(script.run), "after": shown(run)}
    [sample] = search.ask(STAGE, search.request("fixed", values, start="Answer:"), "\n\n")
    return reading.agrees(sample.text)


def _asked_for(report: str, script: Reproduction) -> set[str]:
    """The exceptions that a right patch may raise. A failed assert is the script's own verdict."""
    expected, _, wrong = script.behaviour.partition("Wrong:")
    named = {name for name in exceptions(report) if not wrong or (name in expected and name not in wrong)}
    return named - {"AssertionError", raised(script.run)}


def _adds_exit(search: IssueSearch, candidate: Candidate) -> bool:
    patched = search.environment.encoded(candidate.files).items()
    return any(exits(new) > exits(search.environment.contents(path) or b"") for path, new in patched)


def _gist(run: ScriptRun) -> tuple[int | None, list[str]]:
    """Without a traceback's frames, which any edit moves."""
    printed, mark, trace = run.output.partition("Traceback (most recent call last):")
    return run.status, [printed, mark, *(line for line in trace.split("\n") if not line.startswith("  "))]


def _some(tests: Sequence[str]) -> str:
    return (", ".join(tests[:3]) or "none") + (f" and {len(tests) - 3:,} more" if tests[3:] else "")
