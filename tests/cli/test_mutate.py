import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from epic.cli.main import app
from epic.core.errors import InputError

STUB = '''# Return the élément.
def pick(elements, result="the function"):
    """Takes the elements and sorts them.

    >>> pick(["the function"])
    the function
    """
    return result
'''


def run(*arguments, **options):
    return CliRunner().invoke(app, ["mutate", *arguments], catch_exceptions=False, **options)


@pytest.mark.slow
def test_prints_one_plain_line_for_each_mutation():
    assert (
        run("Sum the elements.", "--count", "2", "--mutation-probability", "1").stdout
        == "Sum the items.\n" * 2
    )


def test_a_terminal_shows_the_changed_words_highlighted():
    shown = run("Sum the elements.", "--count", "1", "--mutation-probability", "1", color=True).stdout
    assert shown == "Sum the \x1b[32m\x1b[1mitems\x1b[0m.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_prose_of_a_stub_changes(encoding):
    result = run("-", "--json", "--mutation-probability", "1", "--count", "20", input=STUB.encode(encoding))
    mutations = json.loads(result.stdout)["mutations"]
    assert {m["text"] for m in mutations} == {STUB.replace("Takes", word) for word in ("Accepts", "Receives")}
    assert [(c["start"], c["old"]) for c in mutations[0]["changes"]] == [(STUB.index("Takes"), "Takes")]


def test_says_when_nothing_changed():
    result = run("Sort the list.", "--count", "1")
    assert result.stdout == "Sort the list.\n"
    assert "No word changed" in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [(b" \n", "no text"), (b"caf\xe9", "UTF-8"), (b"x" * 1_000_001, "1,000,000")],
    ids=range(3),
)
def test_unusable_input_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        run("-", input=data)


@pytest.mark.slow
def test_a_seed_gives_the_same_mutations_in_another_process():
    text = "Write a function that takes a list and returns the given elements."
    command = [sys.executable, "-m", "epic", "mutate", text, "--seed", "7"]
    elsewhere = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert elsewhere == run(text, "--seed", "7").stdout != run(text, "--seed", "8").stdout
