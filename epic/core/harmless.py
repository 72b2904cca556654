"""Finds the parts of a shell command that are not known to be harmless, and so must not be stored.

It is an allow-list. A word passes if it names a program or an option, if it is a path, or if a known test
runner takes it as a test's name or as the value of a known option. Anything else might be a secret.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RUNNERS = _names(
    "pytest py.test unittest doctest nose2 nosetests trial ward behave tox nox django django-admin manage.py "
    "setup.py mypy ruff flake8 pylint compileall py_compile "
    "jest vitest mocha ava tap karma playwright tsc eslint tsx ts-node "
    "go gotestsum cargo rustc mvn mvnw gradle gradlew ant sbt javac java kotlinc defects4j dotnet "
    "make gmake just cmake ctest ninja meson bazel gcc g++ cc c++ clang clang++ "
    "rspec rake rails phpunit pest mix swift dart flutter stack cabal zig prove bats "
    "cd source . mkdir rm cp mv touch cat tee head tail test [ set unset ulimit"
)
"""Programs whose plain arguments are tests, targets or files."""
_SCRIPT_RUNNERS = _names("npm yarn pnpm bun deno composer")
"""As `_RUNNERS`, but for what follows `--`, which goes to a script of the project's."""
_LAUNCHERS = _names(
    "env export exec command time timeout nice nohup xvfb-run uv uvx poetry pipenv pdm hatch rye pixi conda "
    "micromamba coverage npx bunx bundle python pypy py node ruby php perl sh bash zsh dash if then else do !"
)
"""Programs whose first plain argument is another program, a script or a module."""
_SHELLS = _names("sh bash zsh dash")
_VARIABLES = re.compile(
    r"(PYTHON|LC_|RUST_(BACKTRACE|LOG|TEST))\w*|\w*PATH|\w+_(HOME|DIR|ROOT|ENV|THREADS|SETTINGS_MODULE)"
    r"|HOME|TMPDIR|LANG|LANGUAGE|TZ|TERM|CI|ENV|DEBUG|LOG_LEVEL|DISPLAY|CC|CXX|GOOS|GOARCH|TOXENV|MPLBACKEND"
    r"|QT_QPA_PLATFORM|CUDA_VISIBLE_DEVICES|COVERAGE_FILE|HYPOTHESIS_PROFILE|DJANGO_CONFIGURATION|TESTS?"
)
"""Environment variables, and make's, whose values are harmless."""
_OPTION_VARIABLES = _names(
    "PYTEST_ADDOPTS NODE_OPTIONS GOFLAGS RUSTFLAGS CFLAGS CXXFLAGS MAVEN_OPTS GRADLE_OPTS JAVA_TOOL_OPTIONS"
)
"""Variables whose values are further options."""
_VALUE_OPTIONS = _names(
    "tb ignore ignore-glob deselect rootdir confcutdir basetemp import-mode maxfail durations timeout color "
    "capture cov cov-report cov-config junitxml junit-xml log-level log-cli-level dist numprocesses ds "
    "randomly-seed asyncio-mode doctest-glob hypothesis-profile override-ini pattern start-directory source "
    "top-level-directory config config-file rcfile reporter require import loader project dir root prefix "
    "workspace filter grep environment testPathPattern testNamePattern maxWorkers pool tests test package "
    "features manifest-path target profile release jobs extra group with python directory name session tags "
    "run skip count cp classpath class-path sourcepath encoding build test-dir select-class exclude include "
    "tag exclude-tag parallel configuration framework format Dtest Dgroups Dfile.encoding std pl "
    "settings bin env-file"
)
"""Options whose values are harmless, without their dashes."""
_SWITCHES = re.compile(
    r"--?(no-.*|disable-.*|strict.*|doctest-.*|benchmark-.*|cov-.*|quiet|verbose|exitfirst|failfast|fail-fast"
    r"|pyargs|lf|ff|showlocals|buffer|branch|keepdb|noinput|forked|frozen|locked|offline|all-extras|all|dev|lib"
    r"|[a-z]\d+|silent|ci|coverage|runInBand|bail|race|short|cover|ea|batch-mode|daemon)"
)
"""Options that take no value, so that the next word is an argument of its own."""
_SUBCOMMANDS = _names("test tests check unit integration all run exec discover build")
_PLAIN = re.compile(r"[\w\s./:,*?@+^|~!()\[\]{}$-]*")
_ADDRESS = re.compile(r"://|:\S*@")
_TRIVIAL = re.compile(r"\d{0,3}[sm]?|true|false|yes|no|on|off|none|auto|\$\w+|\$\{\w+\}|\{\w+\}", re.I)
_PATH = re.compile(
    r"(\.\.?|tests?|src|spec|lib)(/[\w./*-]*)?(::\S+)?|(~|\$\w+|\$\{\w+\})?/[\w./*-]+"
    r"|[\w./*-]+\.(py|[cm]?[jt]sx?|java|go|rs|rb|php|c|cpp|sh|toml|ini|cfg|json|ya?ml|xml|txt|sql|log)(::\S+)?"
)
RANDOM_TEXT = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20}")
"""A long run of letters and digits, which is taken for a key wherever it is an argument."""
SECRET_NAME = re.compile(r"token|secret|pass|pw|cred|key|auth|pin$|pat$|user|^-[puaH]$", re.IGNORECASE)
"""Names of variables and options whose values are likely to be secrets, even if they look like paths."""
_TOKEN = re.compile(
    r"""(?P<rest><<.*|\#[^\n]*)|(?P<redirection>\d*[<>]+&?|\\\n)|(?P<separator>[;&|()\n])
    |(?P<word>(?:\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>'"`\\])+)
    |(?P<unclosed>\S.*)""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTITUTION = re.compile(r"\$\(((?:[^()]|\([^()]*\))*)\)|`([^`]*)`")
_Role = Literal["launcher", "runner", "script runner", "unknown"]


class Unknown(NamedTuple):
    """A part of a command that is not known to be harmless."""

    start: int
    end: int
    name: str = ""
    """The variable or option whose value it is, if any."""


def unknown_parts(command: str) -> list[Unknown]:
    """Return the parts of a shell command that may be secrets, in order."""
    parts: list[Unknown] = []
    reader = _CommandReader()
    for token in _TOKEN.finditer(command):
        if token.lastgroup == "separator":
            reader = _CommandReader()
        elif token.lastgroup == "word":
            found = reader.read(token[0])
            parts += [Unknown(token.start() + start, token.start() + end, name) for start, end, name in found]
        elif token.lastgroup != "redirection":
            parts.append(Unknown(*token.span()))
    return parts


def unquoted(word: str) -> str:
    """Return a word of a command as the program would get it, or as it is if its quotes do not close."""
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def is_harmless_variable(name: str, value: str) -> bool:
    """Whether this value of an environment variable is known to hold no secret."""
    if name in _OPTION_VARIABLES:
        return not unknown_parts(f"pytest {value}")
    if _VARIABLES.fullmatch(name) and not SECRET_NAME.search(name):
        return _is_plain(value)
    is_path = _PATH.fullmatch(value) and not RANDOM_TEXT.search(value) and not SECRET_NAME.search(name)
    return bool(is_path) or _is_trivial(value)


class _CommandReader:
    """Reads the words of one simple command in turn, since a word's meaning depends on those before it."""

    def __init__(self) -> None:
        self._program = ""
        self._role: _Role = "launcher"
        self._option = ""
        """The word before, if it was an option that may take this word as its value."""

    def read(self, word: str) -> Iterator[Unknown]:
        """Yield the unknown parts of the next word, by their offsets in it."""
        option, self._option = self._option, ""
        text = unquoted(word)
        assignment = re.match(r"([A-Za-z_]\w*)=", word)
        if option == "-c" and self._program in _SHELLS and word[1:-1] == text:
            yield from (Unknown(start + 1, end + 1, name) for start, end, name in unknown_parts(text))
            self._role = "unknown"
        elif word.startswith("-") and not self._may_be_a_value(word, option):
            yield from self._read_option(word)
        elif assignment and (not option or (self._is_known and len(option) == 2)):
            value = unquoted(word[assignment.end() :])
            is_ini_value = self._program == "pytest" and option == "-o" and assignment[1] == "addopts"
            if not is_harmless_variable("PYTEST_ADDOPTS" if is_ini_value else assignment[1], value):
                yield Unknown(assignment.end(), len(word), assignment[1])
        elif not self._is_harmless_argument(text, option):
            yield Unknown(0, len(word), option)

    @property
    def _is_known(self) -> bool:
        return self._role != "unknown"

    def _may_be_a_value(self, word: str, option: str) -> bool:
        """Whether a word that starts with a dash may be the value of the option before it."""
        if not option or word.startswith("--") or len(word) == 2:
            return False
        return not self._is_known or (option.startswith("--") and len(word) > 4)

    def _read_option(self, word: str) -> Iterator[Unknown]:
        name, equals, value = word.partition("=")
        if word == "--":
            self._role = "unknown" if self._role == "script runner" else self._role
        elif not (word.startswith("--") or self._is_known):  # As in `mysql -pSECRET`.
            if len(word) > 2 and not _TRIVIAL.fullmatch(word[2:]):
                yield Unknown(2, len(word), word[:2])
            self._option = word if len(word) == 2 else ""
        elif not _is_plain(name) or RANDOM_TEXT.search(name):
            yield Unknown(0, len(word))
        elif not equals:
            self._option = "" if _SWITCHES.fullmatch(word) else word
        elif not self._is_harmless_value(unquoted(value), name):
            yield Unknown(len(name) + 1, len(word), name)

    def _is_harmless_argument(self, text: str, option: str) -> bool:
        if self._role != "launcher":
            return self._is_harmless_value(text, option)
        if option in ("-c", "-e", "-r") and self._program not in ("uv", "coverage", *_SHELLS):
            self._role = "unknown"  # A program's source, as in `python -c`.
            return False
        if option.lstrip("-") in _VALUE_OPTIONS or option in ("-n", "-W", "-X"):
            return _is_plain(text)
        if re.fullmatch(r"run|exec|\d{1,4}[smh]?", text):  # As in `uv run` and `timeout 600`.
            return True
        self._begin(text)
        if option.startswith("--") and not self._is_known:  # It may be the option's value, and no program.
            return self._is_harmless_value(text, option)
        return _is_plain(text)

    def _begin(self, program: str) -> None:
        """Take the word as the program that the words after it are for."""
        self._program = re.sub(r"(?<=[a-z])[\d.]+$", "", PurePosixPath(program).name or program)
        is_python = program.lstrip("$").strip("{}").upper() == "PYTHON"
        if self._program in _LAUNCHERS or is_python:
            self._role = "launcher"
        elif self._program in _SCRIPT_RUNNERS:
            self._role = "script runner"
        else:
            self._role = "runner" if self._program in _RUNNERS else "unknown"

    def _is_harmless_value(self, text: str, option: str) -> bool:
        """For an argument, which follows `option` if that is not empty."""
        if _is_trivial(text):
            return True
        if SECRET_NAME.search(option) and not (self._is_known and len(option) == 2):
            return False
        if _PATH.fullmatch(text) and not RANDOM_TEXT.search(text):
            return True
        if not self._is_known:
            return not option and text in _SUBCOMMANDS
        is_short = re.fullmatch(r"-[A-Za-z]{1,3}", option)
        takes_it = not option or is_short or option.lstrip("-") in _VALUE_OPTIONS
        return bool(takes_it and _is_plain(text) and ("/" in text or not RANDOM_TEXT.search(text)))


def _is_trivial(text: str) -> bool:
    """A value too short or too common to be a secret, or one that only says where to get the value."""
    return bool(_TRIVIAL.fullmatch(text) or (_SUBSTITUTION.fullmatch(text) and _is_plain(text)))


def _is_plain(text: str) -> bool:
    """Names and paths, with no assignment, no address, and no command inside that has an unknown part."""
    inner = (found[1] or found[2] or "" for found in _SUBSTITUTION.finditer(text))
    rest = _SUBSTITUTION.sub("", text)
    return bool(_PLAIN.fullmatch(rest)) and not _ADDRESS.search(rest) and not any(map(unknown_parts, inner))
