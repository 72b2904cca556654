"""What a project's tests may read and write, and the variables that they get."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from epic.sandbox.profile import MB, Profile
from epic.sandbox.project import git
from epic.sandbox.project.command import Command
from epic.sandbox.project.workspace import Workspace, link

_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix",
    "/snap",
    "/proc",
    "/sys",
)
_RESOLVER = ("/run/systemd/resolve", "/run/resolvconf", "/mnt/wsl/resolv.conf")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/pts")
# Not ~/.m2, ~/.cargo or ~/.gradle as a whole: they also hold passwords.
_HOME_TOOLS = (
    *(
        ".pyenv",
        ".asdf",
        ".nvm",
        ".volta",
        ".rbenv",
        ".rustup",
        ".sdkman",
        ".jdks",
        ".local/bin",
        ".local/lib",
    ),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise", ".local/share/pipx"),
    *(".local/share/virtualenvs", ".virtualenvs", ".cache/pypoetry/virtualenvs", ".tool-versions"),
    *(".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".ivy2/cache", ".nuget/packages"),
    *(".cargo/bin", ".cargo/registry", ".cargo/git", "go/pkg/mod", "go/bin"),
)
_TOOL_FOLDERS = (
    "JAVA_HOME",
    "GOROOT",
    "PYENV_ROOT",
    "RUSTUP_HOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONHOME",
)
_SEARCH_PATHS = ("PYTHONPATH", "CLASSPATH", "NODE_PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_SETTINGS = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|CI|PYENV_VERSION|PYTHON(HASHSEED|UTF8|WARNINGS)"
    r"|PYTEST_(ADDOPTS|PLUGINS|DISABLE_PLUGIN_AUTOLOAD)|DJANGO_SETTINGS_MODULE|SSL_CERT_(FILE|DIR)"
)
_SITECUSTOMIZE = """import sys
if sys.version_info >= (3, 8):
    from _epic_agent.startup import start
    start()
"""


@dataclass(frozen=True)
class Grants:
    """What the user lets the tests have beyond the sandbox's own."""

    network: bool = False
    paths: Sequence[Path] = ()
    variables: Sequence[str] = ()


class Scratch:
    """The folders, beside the copy, that tests may write in."""

    def __init__(self, folder: Path, project: Path, granted: Sequence[Path]) -> None:
        self.root = folder
        self.home, self.temporary, self.lent = folder / "home", folder / "tmp", folder / "lent"
        self.exchange = folder / "exchange"
        self.plan, self.events = self.exchange / "plan.json", self.exchange / "events.jsonl"
        self.preload, self.junit = self.exchange / "preload.json", self.exchange / "junit.xml"
        for each in (self.home, self.temporary, self.exchange):
            each.mkdir(parents=True)
        shutil.copytree(Path(__file__).with_name("agent"), self.lent / "_epic_agent")
        (self.lent / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        (plugin := self.lent / "epic_agent-0.dist-info").mkdir()
        (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: epic-agent\nVersion: 0\n")
        (plugin / "entry_points.txt").write_text("[tox]\nepic = _epic_agent.tox_hooks\n")
        home = Path.home().resolve()
        for path in (*granted, *(home / name for name in _HOME_TOOLS)):
            if path.is_relative_to(home) and os.access(path, os.F_OK):
                link(self.home / path.relative_to(home), path)
        if not os.path.lexists(settings := self.home / ".gitconfig"):
            settings.write_bytes(git.identity(project))


def project_profile(
    workspace: Workspace, scratch: Scratch, command: Command, granted: Sequence[Path]
) -> Profile:
    home, original = Path.home().resolve(), workspace.original
    tools = [*command.folders, *command.path.split(os.pathsep), sys.base_prefix]
    for name in (*_TOOL_FOLDERS, *_SEARCH_PATHS):
        tools += os.environ.get(name, "").split(os.pathsep)
    found = [Path(os.path.realpath(tool)) for tool in tools if Path(tool).is_absolute()]
    # A wide entry, such as the home folder on PYTHONPATH, opens nothing.
    narrow = [
        path
        for path in found
        if not (home.is_relative_to(path) or original.is_relative_to(path) or path.is_relative_to(original))
    ]
    real = [path.resolve() for path in granted]
    apart = [path for path in real if not (original.is_relative_to(path) or path.is_relative_to(original))]
    in_place = (*workspace.contents.environments, *workspace.contents.history, *workspace.contents.data)
    readable = (*_SYSTEM, *_RESOLVER, *(home / name for name in _HOME_TOOLS), *narrow, *granted)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Profile(
        readable=tuple(map(str, (*readable, *in_place, workspace.mirror))),
        writable=tuple(map(str, (workspace.work, scratch.root, *apart, *_DEVICES, "/dev/shm"))),
        syscalls=frozenset(),
        memory_bytes=max(2048 * MB, memory // 2),
        file_bytes=1024 * MB,
    )


def variables(
    workspace: Workspace, scratch: Scratch, command: Command, granted: Sequence[str]
) -> dict[str, str]:
    """Only variables that are granted or known to be harmless pass. The command can set others itself."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in (*_TOOL_FOLDERS, *_SEARCH_PATHS, *granted) or _SETTINGS.fullmatch(name)
    }
    if command.environment:
        kept["VIRTUAL_ENV"] = str(command.environment)
    if any(path.parent.name == ".tox" for path in workspace.contents.environments):
        kept["TOX_SKIP_PKG_INSTALL"] = "true"  # Its environments are read-only, and imports lead to the copy.
    return {
        "PYTHONHASHSEED": "0",
        **kept,
        "PATH": command.path,
        "HOME": str(scratch.home),
        "TMPDIR": str(scratch.temporary),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(scratch.lent), kept.get("PYTHONPATH")])),
        "JAVA_TOOL_OPTIONS": f'"-Djava.io.tmpdir={scratch.temporary}" -XX:-UsePerfData',
        "UV_NO_SYNC": "1",
        "npm_config_update_notifier": "false",
        "NO_COLOR": "1",
        "EPIC_ORIGINAL": str(workspace.original),
        "EPIC_COPY": str(workspace.work),
        "EPIC_PLAN": str(scratch.plan),
        "EPIC_JUNIT": str(scratch.junit),
    }
