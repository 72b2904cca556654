"""What a copy needs from git: a repository of its own with the same history, and what is ignored."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

_SECONDS = 120
# Settings may hold credentials or name programs, so only these are copied.
_OF_REPOSITORY = (
    r"^(core\.(filemode|autocrlf|eol|ignorecase|symlinks)|remote\..*\.(url|fetch)|user\.(name|email))$"
)
_OF_USER = r"^(user\.(name|email)|init\.defaultbranch)$"
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")


def enclosing_repository(project: Path) -> Path | None:
    """The top folder of the repository that tracks a project's files, if that lies above the project."""
    if (project / ".git").exists() or not _git(project, "ls-files"):
        return None
    top = Path(_git(project, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
    return top if top in project.parents and not Path.home().resolve().is_relative_to(top) else None


def borrow_history(top: Path, target: Path) -> list[Path]:
    """Make `target` a .git folder with the refs and index of the repository at `top`.

    It reads that repository's objects where they lie. Returns their folders, or none without a repository.
    """
    asked = ("--absolute-git-dir", "--git-common-dir", "--show-object-format")
    if len(answers := _git(top, "--git-dir=.git", "rev-parse", *asked).splitlines()) != len(asked):
        return []
    own, common = Path(answers[0]), (top / answers[1]).resolve()
    for folder in ("objects/info", "refs/heads", "refs/tags", "info"):
        (target / folder).mkdir(parents=True)
    branch = _git(top, "symbolic-ref", "--quiet", "HEAD")
    settings = {
        "core.repositoryformatversion": "0" if answers[2] == "sha1" else "1",
        **({} if answers[2] == "sha1" else {"extensions.objectformat": answers[2]}),
        # A copied file keeps its size and time, and nothing else that git's index compares.
        "core.checkstat": "minimal",
        "core.trustctime": "false",
    }
    for name, text in {
        "HEAD": f"ref: {branch}" if branch else _git(top, "rev-parse", "HEAD"),
        "packed-refs": _git(top, "for-each-ref", "--format=%(objectname) %(refname)"),
        "objects/info/alternates": f"{common / 'objects'}\n",
        "config": _config(settings | _settings(top, _OF_REPOSITORY)),
    }.items():
        (target / name).write_bytes(os.fsencode(text))
    indexes = [(own, path.name) for path in (own / "index", *own.glob("sharedindex.*"))]
    for origin, name in (*indexes, (common, "shallow"), (common, "info/exclude")):
        if (origin / name).is_file() and not (origin / name).is_symlink():
            shutil.copy2(origin / name, target / name)
    further = re.findall(r"^alternate: (.*)", _git(top, "count-objects", "--verbose"), re.MULTILINE)
    stores = [Path(path).resolve() for path in (common / "objects", *further)]
    return [store for store in stores if store.name == "objects"]


def identity(project: Path) -> bytes:
    """A .gitconfig with the user's name, which tests need to commit in repositories of their own."""
    return os.fsencode(_config(_settings(project, _OF_USER)))


def ignored(project: Path, spare: Path) -> set[str]:
    """The outermost ignored paths. A project with no repository gets an empty one at `spare` to ask."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if (project / ".git").exists() or enclosing_repository(project):
        found = _git(project, *listing)
    elif (project / ".gitignore").exists():
        _git(project, "init", "--bare", "--template=", str(spare))
        found = _git(project, f"--git-dir={spare}", "--work-tree=.", *listing)
    else:
        return set()
    return {path.removesuffix("/") for path in found.split("\0") if path}


def _settings(folder: Path, names: str) -> dict[str, str]:
    entries = _git(folder, "config", "--null", "--get-regexp", names).split("\0")[:-1]
    return {name: _CREDENTIALS.sub("", value) for name, _, value in (e.partition("\n") for e in entries)}


def _config(settings: Mapping[str, str]) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'

    lines = []
    for name, value in settings.items():
        section, *inner, key = name.split(".")
        header = f"{section} {quoted('.'.join(inner))}" if inner else section
        lines.append(f"[{header}]\n\t{key} = {quoted(value)}\n")
    return "".join(lines)


def _git(folder: Path, *arguments: str) -> str:
    """The output, which is empty if git is missing or refuses. The repository can make it run no program."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    variables |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=variables, input=b"", capture_output=True, timeout=_SECONDS
        )
    except (FileNotFoundError, PermissionError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
