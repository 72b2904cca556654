"""A user's own prompt before and after a tuning, as whole texts, and how the winner must be sent."""

from pathlib import Path
from typing import Any, NamedTuple

from epic.core.errors import InputError
from epic.models.spec import is_embedded
from epic.report.tune_findings import is_winner
from epic.tune.labelled.prompts import UserPrompt
from epic.tune.labelled.saved import read_templates

Record = dict[str, Any]
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Prompts(NamedTuple):
    default: UserPrompt
    winner: UserPrompt


def saved_prompts(folder: Path, summary: Record) -> Prompts | None:
    """Read both from the run's folder. None unless it holds a finished tuning of a user's own prompt."""
    if summary.get("tunes") != "prompt" or "templates" not in summary:
        return None
    winner = next(one for one in summary["templates"] if is_winner(summary, one))
    try:
        return Prompts(*(read_templates(folder / one["file"]) for one in (summary["templates"][0], winner)))
    except InputError:  # The user has moved or edited the files.
        return None


def whole_text(own: UserPrompt) -> str:
    """Every message under its role, with the placeholders still in it, and then the decoding settings."""
    settings, messages = dict(own.prompt.settings), own.unfilled()
    blocks = [f"[{message['role']}]\n{message['content']}" for message in messages]
    if own.retrieves and settings.get("shots"):
        pool = len(own.prompt.demonstrations)
        blocks.append(f"[examples]\nFor each row, the {settings['shots']} nearest of {pool:,} training rows")
    names = ("temperature", "max_tokens", "stop", "reasoning_effort")
    if decoding := [f"{name} = {settings[name]!r}" for name in names if settings.get(name)]:
        blocks.append("\n".join(["[settings]", *decoding]))
    return "\n\n".join(blocks)


def how_to_send(summary: Record, winner: UserPrompt) -> str:
    """Such as "sent with temperature=0, max_tokens=32". Empty for a summary that does not record it."""
    sent, own = summary.get("sent_settings"), dict(winner.prompt.settings)
    if not sent:
        return ""
    fields = []
    for name, value in sent.items():
        room = value - int(own.get("max_tokens", value)) if name in _LIMITS else 0
        spelled = f"{value:g}" if isinstance(value, float) else repr(value)
        fields.append(f"{name}={spelled}" + (f" ({room:,} of them for thinking)" if room > 0 else ""))
    text = f"sent with {', '.join(fields)}"
    if own.get("stop") and "stop" not in sent:
        text += f". Cut each reply at {own['stop']!r} yourself"
    if is_embedded(summary["settings"]["model"]):
        return text
    if winner.unfilled()[-1]["role"] == "assistant":
        text += ". The last message starts the reply; docs/models.md has the fields that ask for that"
    if not summary["billed_tokens"]:
        text += ". Every reply came from the cache, so this run did not learn what the server refuses"
    return text
