"""Finds or downloads a model's files, and keeps its converted graph in the cache."""

import hashlib
import json
import re
import shutil
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError

from epic.core.errors import InputError
from epic.core.home import expanded, home
from epic.core.notices import log
from epic.core.seeds import digest
from epic.models.embedded.checkpoint import Checkpoint
from epic.models.embedded.folder import check_config, read_folder
from epic.store.folder import write_atomically

_WANTED = [
    "config.json",
    "generation_config.json",
    "tokenizer*.json",
    "chat_template.jinja",
    "model*.safetensors",
]
_REPLY_VERSION = 1
"""Raise it when the same request could get another reply, so that old graphs and replies go unused."""
_GRAPH_LAYOUT = 2
"""Raise it when the graph changes and its replies do not, so that only old graphs go unused."""


def locate(name: str) -> Path:
    """The folder or GGUF file for a path, `owner/model` or `owner/model/file.gguf`."""
    if path := _on_this_machine(name):
        return path
    owner, model, *file = name.split("/")
    path = _download(f"{owner}/{model}", "/".join(file)).absolute()
    write_atomically(_download_note(name), [str(path)])
    return path


def is_downloaded(name: str) -> bool:
    return _on_this_machine(name) is not None


def _on_this_machine(name: str) -> Path | None:
    if name and (path := expanded(name)).exists():
        return path
    if not re.fullmatch(r"\w[\w.-]*/(?![\w.-]+\.gguf$)[\w.-]+(/.+\.gguf)?", name):
        raise InputError(
            f"No model at {name!r}. Give a folder, a GGUF file or a Hugging Face name (owner/model)."
        )
    note = _download_note(name)
    return path if note.exists() and (path := Path(note.read_text("utf-8"))).exists() else None


def _download_note(name: str) -> Path:
    """Remembering a finished download lets later runs start offline, and keeps them on one revision."""
    return home("models") / f"{digest(name)[:16]}.path"


def _download(repository: str, file: str) -> Path:
    import huggingface_hub as hub

    log.info("Fetching %s from Hugging Face (first use only).", repository)
    try:
        if file:
            return Path(hub.hf_hub_download(repository, file))
        config = Path(hub.hf_hub_download(repository, "config.json"))
        check_config(json.loads(config.read_text("utf-8")), repository)
        return Path(hub.snapshot_download(repository, allow_patterns=_WANTED))
    except InputError:
        raise
    except Exception as error:  # The hub client lets its HTTP library's errors through.
        reason = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
        raise InputError(
            f"Cannot download https://huggingface.co/{repository} ({reason.strip()}). Check the name and the "
            "network, or copy the model here and pass --model local:FOLDER."
        ) from error


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        if path.is_dir():
            return read_folder(path)
        from epic.models.embedded.gguf_file import read_gguf

        return read_gguf(path)
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise InputError(f"{path} is not a complete model folder or GGUF file: {error!r}") from error


def fingerprint(path: Path) -> str:
    """A checksum of the model's files, wherever they lie. Kept until they change, as it reads them all."""
    files = sorted(f for pattern in _WANTED for f in path.glob(pattern)) if path.is_dir() else [path]
    state = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    note = home("models") / f"{digest(state)[:16]}.sha256"
    if not note.exists():
        sums = []
        for file in files:
            with file.open("rb") as stream:
                sums.append(hashlib.file_digest(stream, "sha256").hexdigest())
        write_atomically(note, [digest(sums)])
    return f"{note.read_text()[:24]}-v{_REPLY_VERSION}"


def converted(path: Path, checkpoint: Checkpoint) -> Path:
    """The folder of this model's graph, which is written on first use."""
    folder = home("models") / f"{fingerprint(path)}-layout{_GRAPH_LAYOUT}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            from epic.models.embedded.graph import write_graph

            log.info("Converting the model to 8 bits (first use only).")
            partial = folder.with_suffix(".partial")
            try:
                partial.mkdir(exist_ok=True)
                write_graph(checkpoint, partial)
                partial.rename(folder)
            except (OSError, KeyError, ValueError) as error:
                raise InputError(f"Cannot convert {path} into {folder.parent}: {error!r}") from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
