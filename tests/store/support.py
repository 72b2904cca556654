"""Second processes, for tests of locks, kills and limits, and the files that they leave."""

import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def child(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output(code, *arguments):
    with child(code, *arguments) as process:
        text, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    return text.strip()


def names(folder):
    return sorted(path.name for path in folder.iterdir())
