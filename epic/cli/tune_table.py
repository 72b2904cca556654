"""What `epic tune` prints on standard output: the report's findings, and how to use the files."""

import difflib
import shlex
from collections.abc import Iterator

import typer

from epic.cli.closing_table import Figures, print_block
from epic.cli.progress import printable
from epic.report import tune_findings, tune_prompts
from epic.report.blocks import Finding
from epic.runs.ending import Ended

_COLOURS = {"+": "green", "-": "red"}


def show_details(ended: Ended) -> None:
    """Print the templates, and every line of the user's prompt and of the winner, marked as in a diff."""
    print_block(tune_findings.templates(ended.summary))
    prompts = tune_prompts.saved_prompts(ended.folder, ended.summary)
    if not (prompts and ended.summary["improved"]):
        return
    before, after = (tune_prompts.whole_text(prompt).split("\n") for prompt in prompts)
    for line in difflib.unified_diff(before, after, "your prompt", "the winner", n=len(before), lineterm=""):
        if not line.startswith("@@"):
            typer.secho(printable(line).rstrip(), fg=_COLOURS.get(line[0]))
    typer.echo()


def figures(ended: Ended, costs: Figures) -> Figures:
    yield from tune_findings.findings(ended.summary)
    yield from costs
    if "improved" in ended.summary:
        yield from _use(ended)


def exit_status(ended: Ended) -> int:
    return 0


def _use(ended: Ended) -> Iterator[Finding]:
    s, file = ended.summary, ended.folder / "templates.toml"
    if s["tunes"] == "prompt":
        prompts = tune_prompts.saved_prompts(ended.folder, s)
        sent = tune_prompts.how_to_send(s, prompts.winner) if prompts else ""
        yield Finding("use", ", ".join(filter(None, (f"epic.render_prompt({str(file)!r}, row)", sent))))
    elif s["tunes"] == "table":
        yield Finding("best", ", ".join(f"{gene} {value}" for gene, value in s["best"].items()))
    else:
        # A trial of a few calls leaves out the search for further patches.
        first = " --patches 1" if s["tunes"] == "repair" and s["settings"]["calls"] else ""
        if s["tunes"] == "repair" and s["settings"]["strategy"] != "explore":
            first += f" --strategy {s['settings']['strategy']}"
        yield Finding("use", f"epic {s['tunes']} ...{first} --templates {shlex.quote(str(file))}")
    if len(s["templates"]) > 1:
        named = "most-accurate.toml, cheapest.toml and " if s.get("cheapest") is not None else ""
        yield Finding("others", f"{named}templates-N.toml for template #N, in the same folder")
