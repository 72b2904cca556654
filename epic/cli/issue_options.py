"""The options of `epic repair` for bug reports. Each defaults to None, so that a config file can speak."""

from typing import Annotated, Any

import typer

_REPORT, _PILOT, _TREE = "From a bug report", "PatchPilot", "Tree of Thoughts"


def _option(panel: str, text: str, metavar: str = "N") -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False, rich_help_panel=panel)


def _switch(panel: str, name: str, text: str) -> Any:
    return typer.Option(f"--{name}/--no-{name}", help=text, show_default=False, rich_help_panel=panel)


Issue = Annotated[str | None, _option(_REPORT, "The report, or - for standard input.", "FILE")]
Script = Annotated[str | None, _option(_REPORT, "Your own script that shows the bug.", "FILE.py")]
Clones = Annotated[str | None, _option(_REPORT, "The git clones for SWE-bench instances.", "FOLDER")]
Verify = Annotated[bool | None, _switch(_REPORT, "verify", "Look for inputs on which patches differ.")]
Reproduction = Annotated[bool | None, _switch(_REPORT, "reproduction", "Write a script that shows the bug.")]
Tries = Annotated[int | None, _option(_REPORT, "The most scripts. [default: 7]")]
LeastFiles = Annotated[int | None, _option(_REPORT, "Files that a script must run. [default: 1 to 3]")]
Judge = Annotated[
    str | None, _option(_REPORT, "Who reads a script's result. [default: model]", "model|status")
]
Localization = Annotated[bool | None, _switch(_REPORT, "localization", "The model refines the ranking.")]
Files = Annotated[int | None, _option(_REPORT, "Suspected files. [default: 5]")]
Functions = Annotated[int | None, _option(_REPORT, "Suspected functions. [default: 3]")]
ContextLines = Annotated[int | None, _option(_REPORT, "Shown around a suspected line. [default: 20]")]
Votes = Annotated[int | None, _option(_REPORT, "Samples for each vote. [default: 5]")]
Candidates = Annotated[int | None, _option(_REPORT, "Patches to write. [default: 12; for tot, 5 a plan]")]
Temperature = Annotated[float | None, _option(_REPORT, "For plans and patches. [default: 0.8]", "T")]
Validation = Annotated[bool | None, _switch(_REPORT, "validation", "Run the script and tests on patches.")]
Planning = Annotated[bool | None, _switch(_PILOT, "planning", "Plan before editing.")]
PlanPrompts = Annotated[str | None, _option(_PILOT, "all, standard, comprehensive or minimal.", "NAME")]
Steps = Annotated[int | None, _option(_PILOT, "The most in a plan. [default: 3]")]
BatchSize = Annotated[int | None, _option(_PILOT, "Patches between refinements. [default: 4]")]
Refinement = Annotated[bool | None, _switch(_PILOT, "refinement", "Build on the best patch.")]
Preset = Annotated[str | None, _option(_TREE, "As published: no code, edits or tests.", "paper")]
Plans = Annotated[int | None, _option(_TREE, "Sampled from each kept plan. [default: 5]")]
Depth = Annotated[int | None, _option(_TREE, "Levels, of which the last is the patch. [default: 2]")]
Breadth = Annotated[int | None, _option(_TREE, "Plans kept at each level. [default: 1]")]
ShowCode = Annotated[bool | None, _switch(_TREE, "show-code", "Put the suspected code in the prompts.")]
Edits = Annotated[bool | None, _switch(_TREE, "edits", "Ask for edits, and not for diffs.")]
