"""The part that settings have in a run's identity, by which a command finds its run again."""

from typing import Any

from epic.core.settings import Settings

_RUN = "model context seed allowance task split every limit max_tokens"
_TESTS = f"{_RUN} test test_timeout allow_network allow_path mode"
_REPAIR = f"{_TESTS} strategy rounds patches at location"
_REPORT = f"{_REPAIR} temperature verify localization files functions votes context_lines"
_REPRODUCING = f"{_REPORT} reproduction reproduction_tries least_files validation candidates judge"
_FIRST_RELEASE = {
    "SolveSettings": f"{_RUN} method preset tests population_size generations patience samples temperature "
    "without elite mutator mutation_probability word_choice top_n similarity_threshold vectors escalate "
    "rewriter models",
    "ModelEntry": "model base_url context price_input price_output",
    "RepairSettings": _REPAIR,
    "IssueSettings patchpilot": f"{_REPRODUCING} planning plan_prompts steps refinement batch_size",
    "IssueSettings tot": f"{_REPRODUCING} preset plans depth breadth show_code edits",
    "IssueSettings io": f"{_REPORT} show_code",
    "IssueSettings": _REPORT,
    "TuneSettings": f"{_TESTS} token_weight selection population_size generations mutation_probability calls",
}
"""The names that format 1 put in an identity whatever their values. Never add to them."""
_DROPPED = {"at": None, "mode": "auto", "rounds": 12, "location": "given"}
"""What a repair from a report had for the settings that it no longer has."""


def settings_identity(settings: Settings) -> dict[str, Any]:
    """The settings that decide a run's results.

    A setting that is newer than format 1 counts only if it differs from its oldest default, so adding one
    leaves the identity of every stored run as it is.
    """
    kind = type(settings).__name__
    always = _FIRST_RELEASE.get(f"{kind} {getattr(settings, 'strategy', '')}", _FIRST_RELEASE.get(kind, ""))
    identity = {name: _plain(getattr(settings, name, _DROPPED.get(name))) for name in always.split()}
    defaults = settings.defaults()
    for name, declared in settings.OPTIONS.items():
        oldest = declared.earlier[0] if declared.earlier else defaults[name]
        if (value := getattr(settings, name)) != oldest and not (declared.adjustable or declared.checksummed):
            identity[name] = _plain(value)
    return identity


def _plain(value: object) -> object:
    if isinstance(value, Settings):
        return settings_identity(value)
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
