"""PatchPilot's second stage: the index ranks, and the model searches and votes to refine that ranking."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from epic.core.errors import TaskError
from epic.repair.issues import reading
from epic.repair.issues.reproducing import shown
from epic.repair.issues.search import IssueSearch
from epic.source.locations import Location

STAGE = "localization"
_QUERIES, _LINES = 5, 3
_OPTIONS_A_CHOICE = 4
_MATCHES_AFTER = 2
"""Search matches are listed after so many of the index's best."""


def localize(search: IssueSearch, tried: Sequence[Location] = ()) -> list[Location]:
    """Best first. Places that were `tried` come back only when there are too few others."""
    settings, script = search.settings, search.reproduction
    output = shown(script.run) if script else ""
    files, places = search.environment.rank(
        f"{search.issue.report}\n{output}", script.run.called if script else ()
    )
    if settings.localization:
        matches = _searched(search, output, tried)
        places = list(dict.fromkeys([*places[:_MATCHES_AFTER], *matches, *places]))
        files = list(dict.fromkeys([*files[:_MATCHES_AFTER], *(match.path for match in matches), *files]))
    if not places:
        raise TaskError("Nothing in the report matches the code. Add a name, a message or a traceback to it.")
    places = sorted(places, key=lambda place: place in tried)
    files = [path for path in files if any(place.path == path for place in places)] or [places[0].path]
    labels = [f"{path}: {', '.join([p.name for p in places if p.path == path][:3])}" for path in files]
    files = [files[at] for at in _chosen(search, "files", labels, settings.files)]
    places = [place for place in places if place.path in files]
    places = [place for place in places if place not in tried] or places
    labels = [
        f"{p.path}, {p.name}: {_heading(search, p)}" for p in places[: _OPTIONS_A_CHOICE * settings.functions]
    ]
    places = [
        _narrowed(search, places[at]) for at in _chosen(search, "functions", labels, settings.functions)
    ]
    listed = "\n".join(
        f"{place}, lines {', '.join(map(str, place.lines[:_LINES]))}".removesuffix(", lines ")
        for place in places
    )
    search.record(STAGE, ", ".join(place.name for place in places), f"Files: {', '.join(files)}\n{listed}")
    return places


def is_long(search: IssueSearch, place: Location) -> bool:
    """Whether only the surroundings of its suspected lines are shown."""
    return place.last - place.first > 2 * search.settings.context_lines


def _searched(search: IssueSearch, output: str, tried: Sequence[Location]) -> list[Location]:
    values = {"output": output, "feedback": "\n".join(map(str, tried))}
    [sample] = search.ask(STAGE, search.request("search", values, start="function: `"), "\n\n")
    # A weak model repeats the prompt's forms, and NAME is nearly `__name__`.
    forms = reading.queries(search.templates.prompts["search"].text)
    queries = [query for query in reading.queries(sample.text) if query not in forms][:_QUERIES]
    found = {query: search.environment.search(*query) for query in queries}
    lines = (
        f"{kind}: {text} -> {'; '.join(map(str, hits)) or 'nothing'}" for (kind, text), hits in found.items()
    )
    search.record(STAGE, f"{sum(map(bool, found.values()))} of {len(found)} searches match", "\n".join(lines))
    return [place for hits in found.values() for place in hits]


def _heading(search: IssueSearch, place: Location) -> str:
    lines = (line.strip() for line in search.environment.file(place.path).lines[place.first - 1 : place.last])
    return next((line[:100] for line in lines if not line.startswith("@")), "")


def _chosen(search: IssueSearch, mode: str, labels: Sequence[str], most: int) -> list[int]:
    """Indices. The order given has half as many ballots as the model, and settles ties."""
    labels = labels[: _OPTIONS_A_CHOICE * most]
    if not search.settings.localization or len(labels) <= most:
        return list(range(len(labels)))[:most]
    options = {number: f"{number}. {label}" for number, label in enumerate(labels, 1)}
    return [number - 1 for number in _voted(search, mode, options, list(options), most)]


def _narrowed(search: IssueSearch, place: Location) -> Location:
    if not (search.settings.localization and is_long(search, place)):
        return place
    lines = enumerate(search.environment.file(place.path).lines[place.first - 1 : place.last], place.first)
    options = {number: f"{number} {line}" for number, line in lines if line.strip()}
    return replace(place, lines=_voted(search, "lines", options, place.lines, _LINES))


def _voted(
    search: IssueSearch, mode: str, options: Mapping[int, str], prior: Sequence[int], most: int
) -> list[int]:
    values = {"options": "\n".join(options.values()), "most": str(most)}
    request = search.request("choose", values, mode, n=search.settings.votes, start="The numbers are")
    ballots = [reading.numbers(sample.text, options)[:most] for sample in search.ask(STAGE, request, "\n")]
    points = Counter[int]()
    for ballot in [prior] * max(1, len(ballots) // 2) + ballots:
        points.update({number: 1000 // rank for rank, number in enumerate(ballot, 1)})
    return [number for number, _ in points.most_common(most)]
